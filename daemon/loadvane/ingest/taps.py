"""The feeds that read one topic's payloads, with a short cut for the commonest of them."""

from dataclasses import dataclass
from typing import Any

from loadvane.ingest.feed import Feed, Report, Sample, Target
from loadvane.ingest.refusal import Reason, RefusalError
from loadvane.ingest.topics import Names
from loadvane.ingest.values import PLAIN_LIMIT, scaled


@dataclass(slots=True)
class Tap:
    feed: Feed
    names: Names  # from the topic
    target: Target | None = None  # once it is known, if the feed has plain keys


def take(taps: list[Tap], topic: str, payload: Any, now: int, out: list[Sample], report: Report) -> None:
    """Add the payload's samples to `out`.

    A plain number for a known point needs none of `Feed.take`, and a message's time is read only once.
    Anything else goes the long way, which alone decides what is wrong.
    """
    is_explained = not taps
    clock, previous, time = None, 0, None
    for tap in taps:
        feed, target = tap.feed, tap.target
        if target is not None and target.topic == topic:
            try:
                number = payload
                for key in feed.plain_keys:
                    number = number[key]
                if (type(number) is float or type(number) is int) and abs(number) < PLAIN_LIMIT:
                    if feed.clock is not clock or target.stated_time != previous:
                        time = feed.clock and feed.clock.read((payload,), tap.names, now, target.stated_time)
                        clock, previous = feed.clock, target.stated_time
                    out.append((target, time, scaled(number, "", target.point)))
                    target.stated_time = time or previous
                    is_explained = True
                    continue
            except (LookupError, TypeError, RefusalError):
                pass
        is_explained |= feed.take(topic, payload, tap.names, now, out, report)
        if target is None and feed.plain_keys:
            tap.target = feed.target_named(tap.names)
    if not is_explained:
        raise RefusalError(Reason.NO_VALUE, f'there is nothing at "{taps[0].feed.point.value}"')
