"""Topic filters, and text with {placeholders}."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import zip_longest
from typing import Generic, TypeVar

from paho.mqtt.matcher import MQTTMatcher

from loadvane.config.source import PLACEHOLDER

Names = Mapping[str, str]  # what each placeholder stands for
Item = TypeVar("Item")
MAX_NAME = 200


class Pattern:
    """A topic level, a key or a tag, in which placeholders stand for any text."""

    def __init__(self, text: str) -> None:
        parts = PLACEHOLDER.split(text)
        self._placeholders = parts[1::2]
        self._regex = re.compile("(.+?)".join(map(re.escape, parts[::2])))

    def match(self, text: str, names: Names) -> Names | None:
        """`names` and those that `text` adds, unless it does not fit or contradicts them."""
        found = _match(self, text) if len(text) <= MAX_NAME else None
        if found is None or not names:
            return found
        both = {**names, **found}
        return both if names.items() <= both.items() else None

    def parts_of(self, text: str) -> Names | None:
        if not (match := self._regex.fullmatch(text)):
            return None
        found: dict[str, str] = {}
        for placeholder, part in zip(self._placeholders, match.groups(), strict=True):
            if found.setdefault(placeholder, part) != part:
                return None
        return found


_match = lru_cache(maxsize=4096)(Pattern.parts_of)  # a device's keys are the same in each message


class FilterIndex(Generic[Item]):
    """Items by the topics that they want."""

    def __init__(self) -> None:
        self._tree = MQTTMatcher()  # type: ignore[no-untyped-call]
        self._entries: dict[str, list[tuple[Item, list[tuple[int, Pattern]]]]] = {}

    def add(self, topic: str, item: Item) -> None:
        levels = [
            (i, Pattern(level)) for i, level in enumerate(topic.split("/")) if PLACEHOLDER.search(level)
        ]
        topic_filter = as_filter(topic)
        self._tree[topic_filter] = self._entries.setdefault(topic_filter, [])
        self._entries[topic_filter].append((item, levels))

    def find(self, topic: str) -> Iterator[tuple[Item, Names]]:
        levels = topic.split("/")
        for entries in self._tree.iter_match(topic):  # type: ignore[no-untyped-call]
            for item, patterns in entries:
                names: Names | None = {}
                for i, pattern in patterns:
                    names = None if names is None else pattern.match(levels[i], names)
                if names is not None:
                    yield item, names


def fill(template: str, names: Names) -> str:
    text, placeholders = _parts(template)
    for placeholder, after in placeholders:
        text += names.get(placeholder, f"{{{placeholder}}}") + after
    return text


@lru_cache(maxsize=1024)
def _parts(template: str) -> tuple[str, list[tuple[str, str]]]:
    """The text before the first placeholder, and each placeholder with the text after it."""
    first, *rest = PLACEHOLDER.split(template)
    return first, list(zip(rest[::2], rest[1::2], strict=True))


def as_filter(topic: str) -> str:
    return "/".join("+" if PLACEHOLDER.search(level) else level for level in topic.split("/"))


def disjoint(topics: Iterable[str]) -> list[str]:
    """Filters that cover these topics and do not overlap, since a broker may send a copy for each match."""
    filters = set(map(as_filter, topics))
    exact = {topic for topic in filters if "+" not in topic and "#" not in topic}
    waiting = sorted(filters - exact)
    wide: list[str] = []
    while waiting:
        candidate = waiting.pop()
        if other := next((other for other in wide if overlap(candidate, other)), None):
            wide.remove(other)
            waiting.append(_cover(candidate, other))
        else:
            wide.append(candidate)
    index = FilterIndex[None]()
    for topic_filter in wide:
        index.add(topic_filter, None)
    return sorted(wide + [topic for topic in exact if not any(index.find(topic))])


def overlap(first: str, second: str) -> bool:
    if first.startswith("$") != second.startswith("$"):  # wildcards skip the broker's own topics
        return False
    for levels in zip_longest(first.split("/"), second.split("/")):
        if "#" in levels:
            return True
        if None in levels or (levels[0] != levels[1] and "+" not in levels):
            return False
    return True


def _cover(first: str, second: str) -> str:
    covering: list[str] = []
    for one, other in zip_longest(first.split("/"), second.split("/")):
        if "#" in (one, other):
            return "/".join([*covering, "#"])
        covering.append(one if one == other else "+")
    return "/".join(covering)
