"""The life of a meter's deviations: opening, following, clearing, and becoming lasting changes."""

from msgspec import Struct, field

from loadvane_models.detect.account import Account
from loadvane_models.detect.base_load import BaseLoad
from loadvane_models.detect.conditions import Condition, Kind, Observation, Policy
from loadvane_models.detect.deviation import Deviation, hold_level
from loadvane_models.detect.evidence import Finding
from loadvane_models.detect.expectation import DELAY_HOURS, Expectation, Normal
from loadvane_models.detect.lasting import MOST_LASTING, LastingChange, ways_back
from loadvane_models.detect.onset import is_growing, steps_since_onset
from loadvane_models.detect.parts import shares_of
from loadvane_models.detect.search import Search
from loadvane_models.detect.step import MS_PER_DAY, MS_PER_HOUR, Day, Step, rounded
from loadvane_models.series.calendar import MINUTES_PER_DAY, Moment

_BAND_SPREADS = 2.3  # hold 90 % of a Laplace distribution
_RECURRING_WARINESS = 1.78  # what is left of it some 18 hours after an alarm
_EARLY_MARGIN, _EARLY_SIZE, _EARLY_CAUTION = 1.5, 0.4, 1.3
_IN_ALARM = 0.2  # of the usual rate, at which noise is learned under alarm


class LoadWatch(Struct):
    expectation: Expectation = field(default_factory=Expectation)
    search: Search = field(default_factory=Search)
    base: BaseLoad = field(default_factory=BaseLoad)
    deviation: Deviation | None = None
    lasting: list[LastingChange] = []  # the oldest first
    early_caution: float = 1.0  # grows with each early warning that its step did not bear out

    @property
    def ready(self) -> bool:
        return self.expectation.learning_hours <= 0

    def judge(
        self,
        observation: Observation,
        value: float | None,
        parts: dict[str, float | None],
        policy: Policy,
        may_be_stuck: bool,
        was_stuck: Account | None,
    ) -> tuple[float, float, float] | None:
        """Take a screened step, and give its expected value and band if these are known."""
        expectation, hours = self.expectation, policy.step_minutes / 60
        step = expectation.begin(observation.moment, observation.temperature, hours)
        step.parts = expectation.parts.arrange(parts)
        self.search.drifts.turn_to(observation.time)
        self.search.sensitivity.pass_time(hours, policy)
        if self.base.turn_to(observation.moment.day, expectation.size.value, policy):
            self._look_for_creep(observation.time, policy)
        step.value = None if value is None else rounded(value)
        normal = self._normal(step)
        step.expected = None if normal is None else rounded(normal.expected)
        if value is not None:
            expectation.note(step, value, hours, in_alarm=self.deviation is not None)
            if was_stuck and normal and self.ready and not self.deviation:
                self._resume(was_stuck, observation.time, value, normal, policy)
            if normal and self.ready:
                self.search.repeats.add(step, normal.beyond(value), normal.spread, hours)
        self._follow_lasting(step, hours)
        size = expectation.size.value
        if self.deviation and normal and not may_be_stuck and self.deviation.is_reversed(step, normal, size):
            expectation.trust(self.deviation.quiet_steps + 1, True)
            self._close(self.deviation)
        if self.deviation:
            if value is not None and (forecast := self.search.sound_forecast(observation)) is not None:
                self.search.jumps.learn(step, value - forecast, size, _IN_ALARM * hours)
            self._follow(self.deviation, observation.time, step, normal, policy)
        elif value is not None:
            self._examine(observation, step, value, normal, policy, may_be_stuck)
        self.search.after_gap = value is None
        if value is None or normal is None:
            self.search.jumps.recent.clear()
        if normal is None or not self.ready:
            return None
        noise = _BAND_SPREADS * normal.spread
        return normal.expected, normal.low - noise, normal.high + noise

    def conditions(self) -> list[Condition]:
        found = [self.deviation.account.report()] if self.deviation else []
        return found + [change.account.report(lasting=True) for change in self.lasting]

    def disown(self, stuck: Account, steps: int, policy: Policy) -> None:
        """The latest steps were a stuck meter's. A deviation that began with them is the same fault."""
        self.expectation.trust(steps, False)
        self.search.drifts.forget(steps * policy.step_minutes / 60)
        if self.deviation and self.deviation.steps <= steps + 1:
            stuck.key, self.deviation = self.deviation.account.key, None

    def accept(self, key: str) -> None:
        self.lasting = [change for change in self.lasting if change.account.key != key]
        if self.deviation and self.deviation.account.key == key:
            # The new habits are known from a few days at best, so the old ones pass until they are learned.
            self.expectation.tolerate(self.expectation.profile)
            self._rebase(self.deviation)

    def dismiss(self, key: str) -> None:
        deviation, expectation = self.deviation, self.expectation
        if not deviation or deviation.account.key != key or deviation.open_hours > DELAY_HOURS / 2:
            self.accept(key)
            return
        shifted = expectation.profile.shifted(deviation.shifts(expectation.profile.levels))
        expectation.tolerate(shifted, days=1 + deviation.active_hours / 4)
        expectation.trust(deviation.steps, True)
        self._close(deviation)
        self.search.sensitivity.count_alarm()

    def jump_limits(self, forecast: float, moment: Moment, policy: Policy) -> tuple[float, float] | None:
        expectation, size = self.expectation, self.expectation.size.value
        is_in_alarm = self.deviation and self.deviation.confirmed
        if is_in_alarm or not self.ready or self.search.after_gap or self.base.is_idle(size):
            return None
        # Minutes are not a step's mean: plant that starts at half past runs at the next step's load.
        low = high = forecast
        margin = _EARLY_SIZE * size
        for offset in (-policy.step_minutes, 0, policy.step_minutes):
            step = Step.at(moment._replace(minute=(moment.minute + offset) % MINUTES_PER_DAY))
            step.temperatures = expectation.weather.temperatures
            if (normal := self._normal(step)) is None:
                return None
            low, high = min(low, normal.low), max(high, normal.high)
            threshold = self.search.jumps.margin(step, size, self.search.sensitivity, policy)
            margin = max(margin, _EARLY_MARGIN * threshold)
        return low - margin * self.early_caution, high + margin * self.early_caution

    def warn_early(self, time: int, excess: float) -> Deviation:
        if not self.deviation:
            sign = 1 if excess > 0 else -1
            self.deviation = Deviation(Account.open(Kind.SUDDEN, time, time), sign, confirmed=False)
        deviation = self.deviation
        deviation.jump = deviation.sign * max(deviation.sign * excess, abs(deviation.jump))
        return deviation

    def _normal(self, step: Step) -> Normal | None:
        return self.expectation.normal(step, ways_back(self.lasting, step, self.expectation))

    def _examine(
        self,
        observation: Observation,
        step: Step,
        value: float,
        normal: Normal | None,
        policy: Policy,
        wait: bool,
    ) -> None:
        """Look for a new deviation."""
        expectation, hours, size = self.expectation, policy.step_minutes / 60, self.expectation.size.value
        leaking_hours, finding = self.base.leaking_hours(value, hours), None
        # A summer without heating must not make the winter's noise look new.
        idle = self.base.is_idle(size) and abs(value) < 0.1 * size
        if normal is not None:
            finding = self.search.find(observation, value, normal, expectation, policy, idle)
        if leaking_hours and self.ready:
            self._open(Kind.LEAK, observation.time, Finding(value, round(leaking_hours / hours)), policy)
        elif finding and self._is_start_of_season(finding, policy):
            expectation.relearn()
            self.search.drifts.forget()
            self.base.forget()
        elif finding and not wait:
            self._open(Kind.SUDDEN if finding.steps else Kind.SUSTAINED, observation.time, finding, policy)
        if not self.deviation:
            expectation.note_healthy(step, value, hours, idle)
            self.base.add(value)

    def _is_start_of_season(self, finding: Finding, policy: Policy) -> bool:
        size, weather = self.expectation.size.value, self.expectation.weather
        if finding.excess < 0 or policy.is_water:
            return False
        if self.base.is_idle(size):
            return not weather.is_out_of_season()
        return finding.excess > size and weather.is_first_cold()

    def _open(self, kind: Kind, time: int, finding: Finding, policy: Policy) -> None:
        expectation, hours, sign = self.expectation, policy.step_minutes / 60, 1 if finding.excess > 0 else -1
        steps = expectation.pending[-max(finding.steps, steps_since_onset(expectation, finding.excess)) :]
        if kind is Kind.SUSTAINED and sign > 0 and is_growing(steps, hours):
            kind = Kind.CREEP
        onset = time - round((len(steps) - 1) * hours * MS_PER_HOUR)
        recurring = sign * self.search.sensitivity.wariness > _RECURRING_WARINESS
        deviation = self.deviation = Deviation(Account.open(kind, time, onset), sign, recurring)
        deviation.daily_hours = finding.daily_hours
        for step in steps:
            deviation.record(step, expectation)
            if step.expected is not None and sign * step.excess > abs(finding.excess) / 2:
                deviation.note_excess(step.expected, sign * step.excess, hours)
        deviation.account.mark()
        deviation.revise_kind(steps[-1], expectation.profile.levels)
        expectation.trust(len(steps), False)
        self.search.drifts.forget(len(steps) * hours)
        self.search.sensitivity.count_alarm()

    def _resume(self, stuck: Account, time: int, value: float, normal: Normal, policy: Policy) -> None:
        """If the readings move again but stay where they stood, the load was real: it is the same fault."""
        beyond, moved = normal.beyond(value), abs(value - (stuck.reading or 0.0))
        if abs(beyond) > max(hold_level(normal, self.expectation.size.value, policy), 2 * moved):
            self.deviation = Deviation(
                Account(stuck.key, Kind.SUSTAINED, time, time), 1 if beyond > 0 else -1
            )
            self.deviation.note_excess(normal.expected, abs(beyond), (time - stuck.onset) / MS_PER_HOUR)

    def _follow(
        self, deviation: Deviation, time: int, step: Step, normal: Normal | None, policy: Policy
    ) -> None:
        expectation, account, was_confirmed = self.expectation, deviation.account, deviation.confirmed
        step.trusted = False
        if step.value is not None and step.slot in deviation.shape and step.day <= Day.REST:
            scatter = step.excess - deviation.shape[step.slot]
            expectation.spread.learn(
                step, scatter, expectation.size.value, _IN_ALARM * policy.step_minutes / 60
            )
        deviation.record(step, expectation)
        if step.value is None or normal is None:
            return
        goes_on = deviation.goes_on(step, step.value, normal, expectation, policy)
        if self.base.leaking_hours(step.value, policy.step_minutes / 60) and deviation.sign > 0:
            account.kind, goes_on, deviation.quiet_steps = Kind.LEAK, True, 0
            account.mark()
        if deviation.quiet_steps:
            account.withhold()
        if not was_confirmed:
            self.early_caution = max(1.0, self.early_caution * _EARLY_CAUTION ** (-1 if goes_on else 1))
        if not goes_on:
            expectation.trust(deviation.quiet_steps, True)
            self._close(deviation)
        elif time - account.raised >= policy.lasting_after_days * MS_PER_DAY:
            old = expectation.profile
            change = LastingChange.of(account, old, expectation, self._rebase(deviation))
            self.lasting = [*self.lasting[1 - MOST_LASTING :], change]
        elif step.minute % 60 < policy.step_minutes:
            deviation.revise_kind(step, expectation.profile.levels)

    def _close(self, deviation: Deviation) -> None:
        self.deviation = None
        self.search.jumps.recent.clear()
        if deviation.daily_hours or deviation.open_hours > 24:  # its evidence has been told
            self.search.repeats.forget()
        self.search.sensitivity.note_end(deviation.sign)

    def _rebase(self, deviation: Deviation) -> dict[int, float]:
        expectation, account = self.expectation, deviation.account
        shifts = deviation.shifts(expectation.profile.levels)
        expectation.move_to(expectation.profile.shifted(shifts))
        expectation.profile.unsettle(3)
        expectation.profile.visits |= dict.fromkeys(shifts.keys() - deviation.shape.keys(), 0)
        expectation.parts.shift(shifts, shares_of(account.excess, account.parts))
        self.deviation = None
        self._forget_evidence()
        return shifts

    def _forget_evidence(self) -> None:
        self.search.forget()
        self.base.forget()

    def _follow_lasting(self, step: Step, hours: float) -> None:
        """Newest first: each change is charged with the load up to the old level of the next."""
        expectation = self.expectation
        load = step.value if step.value is None or not self.deviation else step.expected
        for change in self.lasting[::-1]:
            old = (
                change.old.expect(step, expectation.weather) if change.period == expectation.period else None
            )
            if step.value is None or load is None or old is None:
                change.account.add_gap()
            elif change.has_returned(step.slot, step.value - old, hours):
                self.lasting.remove(change)
                if self.deviation and self.deviation.sign * change.account.excess < 0:
                    self.deviation = None  # it was this return
                if not self.deviation and change.is_part_of(expectation.profile):
                    change.old.unsettle(3)
                    expectation.tolerate(expectation.profile, days=7)
                    expectation.move_to(change.old)
                    back = {slot: -shift for slot, shift in change.shifts.items()}
                    expectation.parts.shift(back, shares_of(change.account.excess, change.account.parts))
                    self._forget_evidence()
            else:
                change.account.add_lasting(load, old)
                load = old

    def _look_for_creep(self, time: int, policy: Policy) -> None:
        expectation = self.expectation
        rise = self.base.crept(expectation.size.value, policy)
        is_the_season = expectation.seasonality > 0.5 or any(expectation.last_year.rises[:48])
        if rise and not self.deviation and not is_the_season:
            # Take back what the profile has learned of it.
            levels = expectation.profile.levels
            learned = min(rise, max(0.0, min(levels.values()) - (self.base.lowest[-1] - rise)))
            expectation.move_to(expectation.profile.shifted(dict.fromkeys(levels, -learned)))
            self.deviation = Deviation(
                Account.open(Kind.CREEP, time, time), 1, active_hours=24, active_excess=rise
            )
            self._forget_evidence()
