// Actions, signing in and keeping lists fresh. The daemon renders the pages; nothing here builds markup.
(() => {
  const REFRESH_EVERY = 30_000;
  const HOUR = 3_600_000;
  const NEED_AN_END = ["shelve", "maintenance"];
  const loaded = Date.now();

  async function call(method, path, body) {
    const answer = await fetch(`${document.documentElement.dataset.root}api/v1/${path}`, {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    }).catch(() => Promise.reject(new Error("loadvane is not answering. Try again.")));
    const content = await answer.json().catch(() => ({ detail: `The answer was ${answer.status}.` }));
    if (answer.ok) return content;
    const isSignedOut = answer.status === 401 && path !== "session";
    throw new Error(isSignedOut ? "You are signed out. Reload the page to sign in." : content.detail);
  }

  // Not reload(), which would still count as coming from another site, and so go without the cookie.
  const loadAgain = () => location.replace(location.href.split("#")[0]);

  function onSubmit(form, send) {
    const [button, error] = [form.querySelector(".primary"), form.querySelector(".error")];
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      button.disabled = true;
      try {
        await send(Object.fromEntries(new FormData(form)));
        loadAgain();
      } catch ({ message }) {
        error.textContent = message;
        button.disabled = false;
      }
    });
  }

  for (const form of document.querySelectorAll("form.action")) {
    const showChoice = () => {
      const chosen = form.querySelector("[name=verb]:checked");
      form.querySelector(".length").hidden = !NEED_AN_END.includes(chosen?.value);
      form.querySelector(".primary").textContent = chosen?.nextElementSibling.textContent ?? "Confirm";
    };
    form.addEventListener("change", showChoice);
    showChoice();
    onSubmit(form, async ({ hours, ...wish }) => {
      // By the daemon's clock, as this device's may be wrong.
      const now = Number(document.querySelector("main").dataset.now) + Date.now() - loaded;
      const until = NEED_AN_END.includes(wish.verb) ? new Date(now + hours * HOUR) : undefined;
      await call("POST", "alarms/actions", { ...JSON.parse(form.dataset.subject), ...wish, until });
      localStorage.setItem("who", wish.who);
    });
    form.elements.who.value ||= localStorage.getItem("who") ?? "";
  }

  const signIn = document.querySelector("#sign-in");
  if (signIn) {
    onSubmit(signIn, (fields) => call("POST", "session", fields));
    // A link in a notice comes from another site, so the browser held back a cookie that it may have.
    call("GET", "session").then((session) => session.signed_in && loadAgain());
  }
  document.querySelector("#sign-out")?.addEventListener("click", () => call("DELETE", "session").then(loadAgain));

  async function refresh() {
    if (document.hidden) return;
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(REFRESH_EVERY) }).catch(() => null);
    if (answer?.status === 401) return loadAgain();
    document.querySelector("#lost").hidden = Boolean(answer?.ok);
    const main = document.querySelector("main");
    if (!answer?.ok || main.querySelector("form:focus-within, details[open]")) return;
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const focused = main.querySelector("a:focus")?.href;
    main.replaceWith(page.querySelector("main"));
    document.title = page.title;
    [...document.querySelectorAll("main a")].find(({ href }) => href === focused)?.focus({ preventScroll: true });
  }

  if (document.querySelector("main[data-refreshes]")) {
    setInterval(refresh, REFRESH_EVERY);
    document.addEventListener("visibilitychange", refresh);
  }
})();
