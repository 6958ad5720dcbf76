// Draws the figures of report/charts.py. Each lies as JSON inside an element of class "chart".
(() => {
  const DAY = 86400000;
  const sources = new Map(
    [...document.querySelectorAll(".chart")].map((chart) => [chart, chart.firstElementChild.textContent]),
  );
  // The figures' times are on the site's clock; treating them as UTC keeps the browser's zone out of it.
  const parse = (text) => Date.parse(`${text.replace(" ", "T")}${text.length === 13 ? ":00Z" : text.length > 10 ? "Z" : ""}`);
  const format = (time) => new Date(time).toISOString().slice(0, 16);

  async function draw(chart) {
    const style = getComputedStyle(chart);
    const colour = (_, name) => JSON.stringify(style.getPropertyValue(name).trim());
    const { times, data, layout } = JSON.parse(sources.get(chart).replace(/"var\((--[a-z-]+)\)"/g, colour));
    // Dragging a chart would take the page's scrolling away from a finger.
    layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
    const traces = data.map((trace) => ({ x: times, ...trace }));
    await Plotly.newPlot(chart, traces, layout, { displayModeBar: false, responsive: true, showTips: false });
    if (chart.matches(".overview")) {
      chart.on("plotly_click", ({ points }) => move(chart, { centre: parse(points[0].x) }));
    } else if (chart.matches(".detail")) {
      chart.on("plotly_relayout", () => fitHeight(chart));
      await fitHeight(chart);
    } else {
      // After a resize, Plotly leaves a legend that has lost a row lying over the lines.
      chart.on("plotly_relayout", ({ autosize }) => autosize && Plotly.redraw(chart));
    }
  }

  // To the steps in view, so that a quiet fortnight is not flattened by the year's peak.
  function fitHeight(chart) {
    const [from, to] = chart.layout.xaxis.range.map((time) => format(parse(time)));
    let [low, high] = [0, 0];
    for (const { x, y } of chart.data.filter(({ mode, hoverinfo }) => mode !== "markers" && hoverinfo !== "skip")) {
      for (let row = 0; row < y.length; row++) {
        if (x[row] >= from && x[row] <= to) [low, high] = [Math.min(low, y[row]), Math.max(high, y[row])];
      }
    }
    const margin = 0.1 * (high - low) || 1;
    const range = [low - margin / 5, high + margin];
    for (const trace of chart.data.filter(({ mode }) => mode === "markers")) {
      trace.y = trace.marker.symbol.map((symbol) => range[Number(symbol === "triangle-up")]);
    }
    chart.layout.yaxis.range = range;
    return Plotly.redraw(chart);
  }

  function move(within, { centre, days, shift = 0 }) {
    const meter = within.closest(".meter");
    const detail = meter.querySelector(".detail");
    const [first, last] = meter.querySelector(".overview").layout.xaxis.range.map(parse);
    const [from, to] = detail.layout.xaxis.range.map(parse);
    const wanted = days ? days * DAY : centre ? Math.min(to - from, 14 * DAY) : to - from;
    const width = Math.min(wanted, last - first);
    const middle = (centre ?? (from + to) / 2) + shift * width;
    const start = Math.max(first, Math.min(middle - width / 2, last - width));
    Plotly.relayout(detail, { "xaxis.range": [format(start), format(start + width)] });
  }

  // One at a time, so that the page can be read and scrolled meanwhile.
  const drawn = new Set();
  async function drawWhatIsOpen() {
    for (const chart of sources.keys()) {
      if (!drawn.has(chart) && !chart.closest("details:not([open])")) {
        drawn.add(chart);
        await draw(chart).catch(console.error);
        await new Promise((resolve) => setTimeout(resolve));
      }
    }
  }

  document.addEventListener("toggle", drawWhatIsOpen, true);
  document.addEventListener("click", ({ target }) => {
    if (target.matches(".meter button")) {
      move(target, { days: Number(target.dataset.days), shift: Number(target.dataset.shift ?? 0) });
    }
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    drawn.clear();
    drawWhatIsOpen();
  });
  drawWhatIsOpen();
})();
