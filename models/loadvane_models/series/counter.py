"""Decide which of a counter's readings to believe.

A reading that does not follow from the last is doubted until later ones show what it was. Either the
counter comes back, and it was a glitch, or it goes on from there: a high load, a reset or another meter.
"""

from itertools import pairwise

from loadvane_models.series.ledger import PATIENCE, Ledger, Sample, Track
from loadvane_models.series.rules import Oddity, Rules

# Multiples of the counter's peak rate.
_DOUBTFUL = 3
_FAR_FETCHED = 30
_IMPOSSIBLE = 100
# Shares of its count.
_SLIGHT = 0.01
_ANOTHER_METER = 0.1


class CounterReader:
    def __init__(self, track: Track, rules: Rules) -> None:
        self.ledger = Ledger(track, rules)
        self._track = track
        self._wrap = rules.wraps_at
        self._step = rules.grid.step

    def read(self, sample: Sample) -> None:
        self.ledger.now = sample[0]
        self._consider(sample)

    def start_afresh(self, sample: Sample) -> None:
        """Go on from a count that is known not to follow from the last."""
        self.ledger.now = sample[0]
        self.finish()
        self.ledger.restart(sample, None)
        self._track.former, self._track.doubts = None, []

    def finish(self) -> None:
        """No more readings will come: believe a standstill, and a last rise that is not far-fetched."""
        track = self._track
        if track.doubts:
            first = track.doubts[0]
            most = _FAR_FETCHED * track.peak * _interval(track.last_at, first) or abs(track.level)
            if 0 < (gain := self._gain(track.level, track.last_at, first)) <= most:
                self.ledger.move(first, gain)
        self.ledger.release()

    def _consider(self, sample: Sample) -> None:
        track = self._track
        if track.doubts:
            track.doubts.append(sample)
            if settled := self._settle(track.doubts):
                waiting, track.doubts = track.doubts[settled:], []
                for later in waiting:
                    self._consider(later)
            return
        time, count, usual = sample
        gain = count - track.level
        if gain < 0 and self._wrap:
            gain = self._gain(track.level, track.last_at, sample)
        interval = time - track.last_at
        likely = _DOUBTFUL * track.peak * (interval if interval > usual else usual)
        if count and gain and (0 < gain <= likely or (track.is_net and abs(gain) <= likely)):
            self.ledger.move(sample, gain)
        elif gain == 0 or (gain < 0 and self._is_step_back(sample)):
            self.ledger.stand(sample)
        else:
            track.doubts.append(sample)

    def _is_step_back(self, sample: Sample) -> bool:
        track = self._track
        _, count, usual = sample
        if count >= track.last:
            return True
        slight = _DOUBTFUL * track.peak * max(usual, self._step) or _SLIGHT * track.level
        return not track.is_net and count > track.level / 2 and track.last - count <= slight

    def _gain(self, count: float, since: int, sample: Sample, rate: float = 0.0) -> float:
        """From a count to a sample, by way of the wrap if the counter can have got that far."""
        gain = sample[1] - count
        if self._wrap and gain < -_SLIGHT * self._wrap:
            reach = _DOUBTFUL * max(self._track.peak, rate) * _interval(since, sample) or self._wrap / 2
            if 0 <= gain + self._wrap <= reach:
                return gain + self._wrap
        return gain

    def _settle(self, doubts: list[Sample]) -> int:
        """Pass a verdict on the first doubts, if the later ones allow it, and say on how many."""
        track = self._track
        first, newest = doubts[0], doubts[-1]
        jump = self._gain(track.level, track.last_at, first)
        onward = self._gain(first[1], first[0], newest)
        if onward == 0:
            # A device that is starting up can read zero for hours. One that was reset before gets less time.
            starting_up = first[1] == 0 and not track.former and newest[0] - first[0] <= PATIENCE
            if len(doubts) < 3 or starting_up:
                return 0
        elif _came_back(jump, self._gain(track.level, track.last_at, newest), onward):
            return self._ignore(doubts)

        usual_gain = track.peak * _interval(track.last_at, first)
        onward_is_odd = abs(onward) > _DOUBTFUL * track.peak * _interval(first[0], newest)
        if len(doubts) < 3 and onward_is_odd and 0 < _FAR_FETCHED * usual_gain < abs(jump):
            return 0  # two wild values in a row do not vouch for each other
        rates = [self._gain(a[1], a[0], b) / _interval(a[0], b) for a, b in pairwise(doubts[-3:])]
        rate = min(filter(None, rates), key=abs, default=0.0)
        if self._resume_former(first):
            return 1
        if (jump := self._gain(track.level, track.last_at, first, rate)) > 0:
            self._judge_rise(first, jump, rate)
        else:
            self._judge_fall(first, -jump, rate)
        return 1

    def _ignore(self, doubts: list[Sample]) -> int:
        count = doubts[0][1]
        self.ledger.note(Oddity.WILD_VALUE if count else Oddity.ZERO_BLIP, doubts[0])
        return next((n for n, sample in enumerate(doubts) if sample[1] != count), len(doubts))

    def _resume_former(self, sample: Sample) -> bool:
        """What passed for a reset, or for another meter, may turn out to have been a long glitch."""
        track = self._track
        if track.former is None:
            return False
        since, count = track.former
        gain = sample[1] - count
        reach = _DOUBTFUL * track.peak * _interval(since, sample)
        if not 0 <= gain <= min(reach, abs(sample[1] - track.level)):
            return False
        self.ledger.note(Oddity.RETURNED, sample)
        self.ledger.restart(sample, max(gain - track.booked_since_former, 0.0), estimated=True)
        track.former = None
        return True

    def _judge_rise(self, sample: Sample, gain: float, rate_after: float) -> None:
        track, ledger = self._track, self.ledger
        rate = max(track.peak, rate_after)
        usual_gain = rate * _interval(track.last_at, sample)
        stood_still = track.last_at - track.moved_at >= self._step
        if not usual_gain:
            ledger.move(sample, gain, estimated=gain > _ANOTHER_METER * abs(track.level))
        elif gain <= _DOUBTFUL * usual_gain:
            ledger.move(sample, gain)
        elif stood_still and gain <= _DOUBTFUL * rate * (sample[0] - track.moved_at) and track.peak:
            ledger.move(sample, gain, estimated=ledger.is_restless or gain > _FAR_FETCHED * usual_gain)
        elif gain <= _FAR_FETCHED * usual_gain:
            ledger.move(sample, gain)
        elif gain > _IMPOSSIBLE * usual_gain and gain > _ANOTHER_METER * abs(track.level):
            ledger.note(Oddity.REPLACED, sample)
            ledger.restart(sample, None)
        else:
            ledger.note(Oddity.CATCH_UP, sample)
            ledger.move(sample, gain, estimated=True)

    def _judge_fall(self, sample: Sample, fall: float, rate_after: float) -> None:
        track, ledger = self._track, self.ledger
        count = sample[1]
        interval = _interval(track.last_at, sample)
        keeps_falling = track.last - count <= -_DOUBTFUL * rate_after * interval
        if track.is_net and (keeps_falling or (count > track.level / 2 and self._is_slight(fall, interval))):
            ledger.move(sample, -fall)
        elif keeps_falling:
            ledger.stand(sample)
        elif rate_after < 0 and not track.is_net:
            self._ignore([sample])
        elif 0 <= count <= _DOUBTFUL * max(track.peak, rate_after) * interval:
            ledger.note(Oddity.RESET, sample)
            ledger.restart(sample, count)
        else:
            ledger.note(Oddity.REPLACED, sample)
            ledger.restart(sample, None)

    def _is_slight(self, fall: float, interval: int) -> bool:
        return fall <= _FAR_FETCHED * self._track.peak * interval


def _interval(since: int, sample: Sample) -> int:
    return max(sample[0] - since, sample[2])


def _came_back(jump: float, from_before: float, from_doubted: float) -> bool:
    """Whether a reading follows from the count before a jump, rather than from the count after it."""
    if jump > 0:
        return 2 * abs(from_before) < abs(from_doubted)
    return from_before >= 0 or abs(from_before) < _ANOTHER_METER * abs(from_doubted)
