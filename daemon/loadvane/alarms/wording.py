"""Say what is wrong, in words for a caretaker."""

from math import floor, log10

from loadvane.alarms.alarm import Figures, State
from loadvane.alarms.watched import Watched
from loadvane.clock import DAY, HOUR, MINUTE, local
from loadvane_models.detect.conditions import Condition, Kind

_TITLES = {
    Kind.SUDDEN: "sudden {change}",
    Kind.SUSTAINED: "{side} normal",
    Kind.SETBACK: "left running out of hours",
    Kind.CREEP: "slow {change}",
    Kind.LEAK: "possible leak",
    Kind.LIMIT: "{side} its limit",
    Kind.STUCK: "stuck meter",
    Kind.ABSURD: "impossible readings",
    Kind.SILENT: "no readings",
    Kind.GATEWAY: "no readings from the site",
}
_OPENINGS = {
    Kind.SUDDEN: "{name} suddenly went {side} normal on {onset}, by an average of {size}",
    Kind.SUSTAINED: "{name} has run {size} {side} normal since {onset}",
    Kind.SETBACK: "{name} is not dropping as it should out of hours, and has averaged {size} {side} normal "
    "since {onset}",
    Kind.CREEP: "{name} has been drifting, and has averaged {size} {side} normal since {onset}",
    Kind.LEAK: "{name} no longer stops when nothing should be running, which looks like a leak. It has run "
    "{size} {side} normal since {onset}",
    Kind.LIMIT: "{name} went {side} its limit of {limit} on {onset}. The latest reading is {reading}",
    Kind.STUCK: "{name} has shown the same reading since {onset}. This is a fault of the meter, not waste: "
    "check the meter and its wiring",
    Kind.ABSURD: "{name} has sent readings that cannot be true since {onset}. This is a fault of the meter, "
    "not waste: check the meter and its scaling",
    Kind.SILENT: "{name} has sent no readings since {onset}. This is a fault of the meter or its connection, "
    "not waste: check that it has power and is online",
    Kind.GATEWAY: "The meters at {name} all stopped sending readings on {onset}. This is a fault of the "
    "gateway or the network, not waste: check that the gateway has power and is online",
}
_LASTING = "{name} has settled at a new level, {size} {side} what was normal before {onset}"
# Its onset is the start of the running step, but its size is that of the last minutes.
_EARLY_WARNING = (
    "{name} suddenly went {side} normal in the {step} from {onset}, by {size} over a few minutes. This is an "
    "early warning: the change may be larger, and is measured at the end of that time",
    "{name} suddenly went {side} normal in the {step} from {onset}, by {size} over a few minutes",
)
_DEVIATION_PAST_LIMIT = (
    "{name} went {side} its limit of {limit}, and has averaged {size} {side} normal since {onset}",
    "{name} went {side} its limit of {limit}, and averaged {size} {side} normal{span} from {onset}",
)
_RECAPS = {
    Kind.SUDDEN: "{name} suddenly went {side} normal on {onset}, by an average of {size}{span}",
    Kind.SUSTAINED: "{name} ran {size} {side} normal{span} from {onset}",
    Kind.SETBACK: "{name} did not drop as it should out of hours, and averaged {size} {side} normal"
    "{span} from {onset}",
    Kind.CREEP: "{name} drifted, and averaged {size} {side} normal{span} from {onset}",
    Kind.LEAK: "{name} did not stop when nothing should have been running, which looked like a leak. It ran "
    "{size} {side} normal{span} from {onset}",
    Kind.LIMIT: "{name} went {side} its limit of {limit} on {onset}",
    Kind.STUCK: "{name} showed the same reading from {onset}",
    Kind.ABSURD: "{name} sent readings that cannot be true from {onset}",
    Kind.SILENT: "{name} sent no readings from {onset}",
    Kind.GATEWAY: "The meters at {name} all stopped sending readings on {onset}",
}
_ENDINGS = {
    State.CLEARED: "This is now over.",
    State.ACCEPTED: "It was accepted as the new normal.",
    State.DISMISSED: "It was marked as a false alarm.",
}
_MOST_PARTS = 3


def title(watched: Watched, condition: Condition) -> str:
    what = "lasting {change}" if _has_settled(condition) else _TITLES[condition.kind]
    return f"{_name(watched, condition)}: {what.format_map(_direction(watched, condition))}"


def messages(watched: Watched, condition: Condition, figures: Figures, lately: float) -> tuple[str, str]:
    """What to say now, and once it has ended. `lately` is the excess over the last hours, as a rate."""
    words = dict(
        name=_name(watched, condition),
        onset=when(condition.onset, watched.timezone),
        size=_size(figures),
        step=_step(watched),
        span=_span(watched, condition, figures),
        limit=quantity(figures.limit, figures.unit),
        reading=quantity(figures.reading, figures.unit),
        **_direction(watched, condition),
    )
    present = (_LASTING if _has_settled(condition) else _OPENINGS[condition.kind]).format_map(words)
    past = _RECAPS[condition.kind].format_map(words)
    if condition.kind.is_meter_fault or condition.is_against_limit:
        return f"{present}.", f"{past}."
    if condition.kind is Kind.LIMIT:
        present, past = (text.format_map(words) for text in _DEVIATION_PAST_LIMIT)
    elif condition.kind is Kind.SUDDEN and not (condition.new_excess or figures.amount):
        present, past = (text.format_map(words) for text in _EARLY_WARNING)
    if _totals_agree(figures):
        present, past = f"{present}: {_totals(figures)} so far", f"{past}: {_totals(figures)} in all"
    causes, trend = _causes(watched, condition, figures), _trend(watched, condition, figures, lately)
    return " ".join([f"{present}.", *causes, *trend]), " ".join([f"{past}.", *causes])


def ending(kind: Kind, state: State) -> str:
    # A verdict says that the meter was right after all.
    if state is State.CLEARED and kind.is_meter_fault and kind is not Kind.HEALTH:
        return "This was a fault of the metering, not waste, and is now over."
    return _ENDINGS[state]


def _totals_agree(figures: Figures) -> bool:
    """The total and the average can cover different hours, and must not contradict each other."""
    return (figures.amount or 0) * (figures.excess or 0) > 0


def _span(watched: Watched, condition: Condition, figures: Figures) -> str:
    """The time that the average covers. The alarm stays open for some hours longer, to be sure."""
    if not figures.amount or not _totals_agree(figures):
        return ""
    steps = max(1, round(figures.amount / watched.measure.amount(condition.excess)))
    return f" for {duration(steps * watched.step)}"


def _step(watched: Watched) -> str:
    return duration(watched.step).removeprefix("1 ")


def _trend(watched: Watched, condition: Condition, figures: Figures, lately: float) -> list[str]:
    what = "shortfall" if condition.excess < 0 else "excess"
    # The other kinds come and go with the time of day.
    is_steady = condition.kind in (Kind.SUDDEN, Kind.SUSTAINED) and not condition.lasting
    if is_steady and condition.new_excess[-1:] == (0.0,):
        return [f"No {what} was seen in the last {_step(watched)}; the alarm will clear if that lasts."]
    if lately > 1.3 * abs(figures.excess or 0):
        return [f"In the last hours the {what} has been {quantity(lately, figures.unit)}."]
    return []


def _causes(watched: Watched, condition: Condition, figures: Figures) -> list[str]:
    sentences = []
    if parts := list(condition.parts.items())[:_MOST_PARTS]:
        (first, size), *rest = [
            (watched.part(key).label, quantity(abs(watched.measure.rate(share)), figures.unit))
            for key, share in parts
        ]
        shares = [f"{_capital(first)} accounts for {size}", *(" for ".join(part) for part in rest)]
        sentences.append(f"{_listed(shares)}.")
    if (weather := figures.weather_share) is not None:
        extent = "does not explain" if weather < 0.25 else "explains part of"
        sentences.append(f"The weather {'may explain most of' if weather >= 0.75 else extent} it.")
    return sentences


def _totals(figures: Figures) -> str:
    """Such as "410 kWh, £98 and 85 kg of CO2"."""
    amount = figures.amount or 0.0
    items = [quantity(abs(amount), figures.amount_unit)]
    if figures.cost is not None and figures.currency:
        items.append(money(figures.cost if amount > 0 else -figures.cost, figures.currency))
    if figures.co2_kg:
        items.append(f"{number(abs(figures.co2_kg))} kg of CO2")
    return _listed(items) + (" less" if amount < 0 else "")


def when(moment: int, timezone: str) -> str:
    """On the site's clock, such as "Fri 6 Mar 19:00"."""
    time = local(moment, timezone)
    return f"{time:%a} {time.day} {time:%b %H:%M}"


def duration(length: int) -> str:
    size, unit = (
        (DAY, "day") if length >= 2 * DAY else (HOUR, "hour") if length >= HOUR else (MINUTE, "minute")
    )
    count = round(length / size)
    return f"{count} {unit}{'' if count == 1 else 's'}"


def number(value: float) -> str:
    """Whole, or to two digits if it is small."""
    if not value or not 1e-6 <= abs(value) < 1e12:
        return f"{value:.2g}"
    places = max(0, 1 - floor(log10(abs(value))))
    text = f"{value:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def quantity(value: float | None, unit: str) -> str:
    return "unknown" if value is None else f"{number(value)} {unit}".strip()


def money(value: float, currency: str) -> str:
    digits = f"{abs(value):,.{2 if abs(value) < 10 else 0}f}"
    return ("-" if value < 0 else "") + (f"{digits} {currency}" if currency.isalpha() else currency + digits)


def _has_settled(condition: Condition) -> bool:
    return condition.lasting and not condition.kind.is_meter_fault and condition.kind is not Kind.LIMIT


def _name(watched: Watched, condition: Condition) -> str:
    if condition.part is None:
        return watched.label if condition.kind is Kind.GATEWAY else _capital(watched.label)
    return f"{_capital(watched.part(condition.part).label)} (part of {watched.label})"


def _capital(label: str) -> str:
    # A name such as "ahu_3" is left as it is written in the settings.
    return label[:1].upper() + label[1:] if label.partition(" ")[0].isalpha() else label


def _direction(watched: Watched, condition: Condition) -> dict[str, str]:
    is_low = (
        condition.limit == watched.policy.low_limit if condition.kind is Kind.LIMIT else condition.excess < 0
    )
    return {"side": "below", "change": "drop"} if is_low else {"side": "above", "change": "rise"}


def _size(figures: Figures) -> str:
    excess, normal = abs(figures.excess or 0), figures.normal or 0
    # A share of next to nothing, or of a net export, would only confuse.
    share = f" ({number(100 * excess / normal)} %)" if normal > excess / 10 else ""
    return quantity(excess, figures.unit) + share


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
