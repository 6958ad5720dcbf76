"""Alarms as the report tells them: grouped, and the weightiest first."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from loadvane.alarms.alarm import Alarm
from loadvane.clock import DAY
from loadvane.report.charts import Figure, alarm_chart
from loadvane.report.record import Record
from loadvane.units import UnitError, convert

LEAD_IN = 7 * DAY  # of normal use before an alarm, which shows the same weekday
_BRIEF_LEAD_IN = 3 * DAY  # before a brief alarm, which a week would hide


class Group(StrEnum):
    ABOVE = "above"
    BELOW = "below"
    FAULT = "fault"


@dataclass(frozen=True)
class Finding:
    alarm: Alarm
    record: Record | None  # None if it concerns the whole site
    timezone: str
    period_end: int

    @property
    def group(self) -> Group:
        figures = self.alarm.figures
        if self.alarm.kind.is_meter_fault:
            return Group.FAULT
        if figures.limit is not None and figures.reading is not None and not figures.amount:
            return Group.BELOW if figures.reading < figures.limit else Group.ABOVE
        return Group.BELOW if (figures.amount or figures.excess or 0) < 0 else Group.ABOVE

    @property
    def duration(self) -> int:
        return max((self.alarm.ended or self.period_end) - self.alarm.onset, 0)

    @property
    def weight(self) -> tuple[float, float, float, int]:
        """Cost; then energy; then, where the unit is no energy, the size against the meter's mean load."""
        figures = self.alarm.figures
        amount, kwh = abs(figures.amount or 0), 0.0
        with suppress(UnitError):
            kwh = convert(amount, figures.amount_unit, "kWh")
        load = self.record.on_scale["reading"].abs().mean() if self.record else 0
        return abs(figures.cost or 0), kwh, amount / load if load > 0 else 0, self.duration

    def chart(self) -> Figure | None:
        if self.record is None:
            return None
        lead_in = LEAD_IN if self.duration > DAY else _BRIEF_LEAD_IN
        # A lasting change can go on for months; its start is what there is to see.
        last = min(self.alarm.onset + self.duration, (self.alarm.cleared or self.period_end) + LEAD_IN)
        end = min(last + lead_in // 3, self.period_end)
        return alarm_chart(self.record, self.alarm, self.alarm.onset - lead_in, end)


def ranked(findings: Iterable[Finding]) -> dict[Group, list[Finding]]:
    ordered = sorted(findings, key=lambda finding: finding.weight, reverse=True)
    return {group: [finding for finding in ordered if finding.group is group] for group in Group}
