"""Judge each step of one meter, and say what is wrong with it."""

from math import inf, isclose, isnan, nan

from msgspec import Struct

from loadvane_models.detect.conditions import Condition, Judgement, Kind, Observation, Policy
from loadvane_models.series.calendar import Moment

MS_PER_DAY = 86_400_000


class Episode(Struct):
    key: str
    kind: Kind
    onset: int
    sign: int = 1
    steps: int = 0
    excess: float = 0.0
    normal: float = 0.0
    quiet_hours: float = 0.0
    shift: dict[str, float] = {}
    parts: dict[str, float] = {}

    def report(self, value: float, normal: float, lasting: bool = False, limit: float = nan) -> Condition:
        known = not isnan(value - normal) and not self.kind.is_meter_fault
        if known:
            self.steps += 1
            self.excess += value - normal
            self.normal += normal
        steps = max(self.steps, 1)
        parts = {
            name: total / steps for name, total in self.parts.items() if total / (self.excess or inf) > 0.2
        }
        return Condition(
            self.key, self.kind, self.onset, (value - normal if known else 0.0,), self.excess / steps,
            self.normal / steps, value, limit, dict(sorted(parts.items(), key=lambda p: -abs(p[1]))), None, lasting,
        )  # fmt: skip


class Comparator(Struct):
    """One meter's memory of what is normal, and of what is wrong."""

    profile: dict[str, float] = {}
    hours: float = 0.0
    size: float = 0.0
    spread: float = 0.0
    drift: float = 0.0
    last: float = 0.0
    repeated_hours: float = 0.0
    episodes: dict[str, Episode] = {}

    @property
    def ready(self) -> bool:
        return self.hours >= 7 * 24

    def judge(self, observation: Observation, policy: Policy) -> Judgement:
        time, moment, value = observation.time, observation.moment, observation.value
        cell, hours, episodes = f"{moment.working:d}/{moment.minute}", policy.step_minutes / 60, self.episodes
        expected = self.profile.get(cell, nan) if self.ready else nan
        floor = max(0.1 * self.size if policy.floor is None else policy.floor, 2 * self.spread)
        limit = policy.high_limit if policy.high_limit is not None else policy.low_limit

        def hold(name: str, kind: Kind, wrong: bool) -> None:
            if wrong:
                episodes.setdefault(name, Episode(f"{name}-{time}", kind, time))
            else:
                episodes.pop(name, None)

        if not isnan(value):
            same = value != 0 and isclose(value, self.last) and not policy.reports_on_change
            self.repeated_hours, self.last = (
                self.repeated_hours + hours if same else 0.0,
                max(-1e99, min(value, 1e99)),
            )
            hold("stuck", Kind.STUCK, self.repeated_hours >= 4)
            hold(
                "absurd",
                Kind.ABSURD,
                abs(value) > (100 * self.size if self.hours > 24 and self.size else 1e12),
            )
            low = -inf if policy.low_limit is None else policy.low_limit
            hold(
                "limit",
                Kind.LIMIT,
                not low <= value <= (inf if policy.high_limit is None else policy.high_limit),
            )
        if isnan(value) or self.repeated_hours or "absurd" in episodes:
            usable = nan
        else:
            usable, excess = value, value - self.profile.get(cell, value)
            self.drift += (max(-3 * floor, min(excess, 3 * floor)) - self.drift) * hours / 8
            sudden = abs(excess) > 4 * floor
            if "open" not in episodes and self.ready and (sudden or abs(self.drift) > floor):
                kind = Kind.SUDDEN if sudden else Kind.SUSTAINED
                episodes["open"] = Episode(f"deviation-{time}", kind, time, 1 if excess > 0 else -1)
            if deviation := episodes.get("open"):
                deviation.shift[cell] = excess
                deviation.quiet_hours = (
                    deviation.quiet_hours + hours if excess * deviation.sign < floor / 2 else 0
                )
                for name, part in observation.parts.items():
                    if not isnan(part) and f"{cell}/{name}" in self.profile:
                        deviation.parts[name] = (
                            deviation.parts.get(name, 0) + part - self.profile[f"{cell}/{name}"]
                        )
                if deviation.quiet_hours >= 16 or deviation.quiet_hours >= 3 * deviation.steps * hours > 0:
                    del episodes["open"]
                    self.drift = 0.0
                elif time - deviation.onset >= policy.lasting_after_days * MS_PER_DAY:
                    self._rebase()
                    episodes["lasting"] = deviation
            else:
                self.hours += hours
                rate = hours / min(self.hours, 500)
                self.size += (abs(value) - self.size) * rate
                self.spread += (min(abs(excess), floor) - self.spread) * rate
                for name, reading in [
                    (cell, value),
                    *((f"{cell}/{n}", v) for n, v in observation.parts.items()),
                ]:
                    if abs(reading) < 1e12:
                        self.profile[name] = 0.85 * self.profile.get(name, reading) + 0.15 * reading
        conditions = [
            episode.report(usable, expected - episode.shift.get(cell, 0), lasting=True)
            if name == "lasting"
            else episode.report(
                usable if name == "open" else value, expected, limit=nan if limit is None else limit
            )
            for name, episode in episodes.items()
        ]
        return Judgement(expected, expected - floor, expected + floor, tuple(conditions))

    def accept(self, key: str) -> None:
        """Take the condition as the new normal."""
        for name, episode in list(self.episodes.items()):
            if episode.key == key:
                self._rebase() if name == "open" else self.episodes.pop(name)

    def dismiss(self, key: str) -> None:
        """Take the condition as a false alarm."""
        self.accept(key)

    def jump_limits(self, forecast: float, moment: Moment, policy: Policy) -> tuple[float, float] | None:
        """The rates outside which a running step warns at once."""
        if not self.ready or "open" in self.episodes or isnan(forecast):
            return None
        margin = max(0.6 * self.size, 10 * self.spread)
        return forecast - margin, forecast + margin

    def warn_early(self, time: int, value: float, forecast: float) -> Condition:
        """Open a sudden deviation for the running step that starts at `time`."""
        sign = 1 if value > forecast else -1
        episode = self.episodes.setdefault("open", Episode(f"deviation-{time}", Kind.SUDDEN, time, sign))
        return Condition(episode.key, Kind.SUDDEN, time, (), value - forecast, forecast, value)

    def _rebase(self) -> None:
        for cell, shift in self.episodes.pop("open").shift.items():
            self.profile[cell] = self.profile.get(cell, 0) + shift
        self.drift = 0.0
