"""The feeds that read one topic's payloads, with a short cut for the commonest of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from loadvane.ingest.feed import Feed, Report, Sample, Target
from loadvane.ingest.refusal import Reason, RefusalError
from loadvane.ingest.times import Clock
from loadvane.ingest.topics import Names
from loadvane.ingest.values import PLAIN_LIMIT

_NUMBERS = (float, int)


@dataclass(slots=True)
class Tap:
    """A feed, as one topic reaches it."""

    feed: Feed
    names: Names  # from the topic
    # The short cut, once it is known. With thousands of points, each further object visited is a cache miss.
    target: Target | None = None
    keys: tuple[str, ...] = ()
    clock: Clock | None = None
    multiplier: float = 1.0

    def learn(self) -> None:
        feed = self.feed
        target = feed.target_named(self.names) if feed.plain_keys else None
        if target and abs(target.point.multiplier) < PLAIN_LIMIT:  # so that no product overflows
            self.target, self.keys, self.clock = target, feed.plain_keys, feed.clock
            self.multiplier = target.point.multiplier


def take(taps: Sequence[Tap], topic: str, payload: Any, now: int, out: list[Sample], report: Report) -> None:
    """Add the payload's samples to `out`.

    A plain number for a known point needs none of `Feed.take`, and a message's time is read only once.
    Anything else goes the long way, which alone decides what is wrong.
    """
    is_explained = not taps
    clock, previous, time = None, 0, None
    for tap in taps:
        target = tap.target
        if target is not None and target.topic == topic:
            try:
                number = payload
                for key in tap.keys:
                    number = number[key]
                if type(number) in _NUMBERS and abs(number) < PLAIN_LIMIT:
                    last = target.stated_time
                    if tap.clock is not clock or last != previous:
                        time = tap.clock.read((payload,), tap.names, now, last) if tap.clock else None
                        clock, previous = tap.clock, last
                    out.append((target, time, number * tap.multiplier))
                    target.stated_time = time or last
                    is_explained = True
                    continue
            except (LookupError, TypeError, RefusalError):
                pass
        is_explained |= tap.feed.take(topic, payload, tap.names, now, out, report)
        if target is None:
            tap.learn()
    if not is_explained:
        raise RefusalError(Reason.NO_VALUE, f'there is nothing at "{taps[0].feed.point.value}"')
