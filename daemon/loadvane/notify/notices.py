"""Write what a route is told: news of alarms, the weekly digest, or a test."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from loadvane.alarms.actions import AlarmAction, pause_line
from loadvane.alarms.alarm import Alarm, State, alarm_id, alarm_record
from loadvane.alarms.waste import waste_of
from loadvane.alarms.wording import money, when
from loadvane.clock import iso
from loadvane.config.alarms import Severity
from loadvane.config.settings import Settings

MOST_LINES = 15  # under one heading; chat services cut long messages short


class News(StrEnum):
    RAISED = "raised"
    UPDATED = "updated"
    REMINDER = "reminder"
    LASTING = "lasting"
    CLEARED = "cleared"
    PASSED = "passed"  # it came and went before anyone could be told


_HEADINGS = {
    News.RAISED: "New",
    News.UPDATED: "Worse",
    News.REMINDER: "Not yet acknowledged",
    News.LASTING: "Lasting change",
    News.CLEARED: "Over",
    News.PASSED: "Came and went",
}
_VERDICTS = {State.ACCEPTED: "accepted as normal", State.DISMISSED: "false alarm"}


class Notice(Struct, frozen=True):
    """As it is, the body of a webhook."""

    id: str  # a repeat has the same
    type: Literal["alarms", "digest", "test"]
    time: str
    title: str
    text: str
    severity: Severity | None = None  # of the worst open alarm that it is about
    alarms: list[dict[str, Any]] = []


def news_notice(route: str, items: Sequence[tuple[News, Alarm]], settings: Settings, now: int) -> Notice:
    groups = {heading: [a for news, a in items if news is kind] for kind, heading in _HEADINGS.items()}
    (news, first), labels = items[0], sorted({_label(alarm.site, settings) for _, alarm in items})
    place = labels[0] if len(labels) == 1 else f"{len(labels)} sites"
    if len(items) == 1:
        remark = _VERDICTS.get(first.state, _HEADINGS[news].lower())
        title = f"{place}: {first.title}" + ("" if news is News.RAISED else f" ({remark})")
    else:
        counts = ", ".join(f"{len(group)} {heading.lower()}" for heading, group in groups.items() if group)
        title = f"{place}: {len(items)} alarms ({counts})"
    severities = [alarm.severity for _, alarm in items if alarm.state is State.OPEN]
    return Notice(
        id=alarm_id(route, now, *((news.value, alarm.id) for news, alarm in items)),
        type="alarms",
        time=iso(now),
        title=" ".join(title.split()),
        text="\n\n".join(_sections(groups, settings)),
        severity=max(severities, key=lambda severity: severity.rank, default=None),
        alarms=[{"event": news.value} | _record(alarm, settings) for news, alarm in items],
    )


def digest_notice(
    route: str, alarms: Sequence[Alarm], pauses: Sequence[AlarmAction], settings: Settings, now: int
) -> Notice:
    groups = {
        "Still open": [alarm for alarm in alarms if alarm.state is State.OPEN],
        "Lasting changes, to put right or accept": [
            alarm for alarm in alarms if alarm.state is State.LASTING
        ],
        "Over": [alarm for alarm in alarms if alarm.ended is not None],
    }
    sections = _sections(groups, settings) or ["No alarms."]
    if costs := waste_of(alarms).costs:
        spent = " and ".join(money(cost, currency) for currency, cost in costs.items())
        sections.insert(0, f"Since they began, these excesses have cost {spent}.")
    if pauses:
        sections.append(
            "\n".join(
                [
                    "Alarms are held back:",
                    *(f"- {pause_line(p, settings.sites[p.site].timezone)}" for p in pauses),
                ]
            )
        )
    title = f"Weekly digest: {len(alarms)} alarm{'s' * (len(alarms) != 1)}, {len(groups['Still open'])} open"
    records = [_record(alarm, settings) for alarm in alarms]
    return Notice(alarm_id(route, now), "digest", iso(now), title, "\n\n".join(sections), alarms=records)


def trial_notice(route: str, now: int) -> Notice:
    text = f'The route "{route}" works. This is a test from loadvane; nothing is wrong.'
    return Notice(alarm_id(route, now), "test", iso(now), "A test from loadvane", text)


def _sections(groups: Mapping[str, Iterable[Alarm]], settings: Settings) -> list[str]:
    sections = []
    for heading, group in groups.items():
        alarms = sorted(
            group, key=lambda a: (-a.severity.rank, -(a.figures.cost or 0), -(a.figures.amount or 0))
        )
        lines = [f"- {_line(alarm, settings)}" for alarm in alarms[:MOST_LINES]]
        if len(alarms) > MOST_LINES:
            lines.append(f"- and {len(alarms) - MOST_LINES} more; see `loadvane alarms list --all`.")
        if lines:
            sections.append("\n".join([f"{heading}:", *lines]))
    return sections


def _line(alarm: Alarm, settings: Settings) -> str:
    text, timezone = alarm.message, settings.sites[alarm.site].timezone
    if alarm.ended is not None:
        text += f" The alarm was closed on {when(alarm.ended, timezone)}."
    line, link = (
        f"{_label(alarm.site, settings)}: {text} [{alarm.severity}, {alarm.id}]",
        settings.http.alarm_link(alarm.id),
    )
    return f"{line} {link}" if link else line


def _record(alarm: Alarm, settings: Settings) -> dict[str, Any]:
    link = settings.http.alarm_link(alarm.id)
    return alarm_record(alarm) | ({"url": link} if link else {})


def _label(site: str, settings: Settings) -> str:
    return settings.sites[site].label or site
