"""Find values in a decoded payload.

A `*` or a placeholder in the value's path fans out over an array or an object. The other paths follow it
as far as they share its start, so `rows[*].time` is the time in the same row as `rows[*].kw`.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple

from loadvane.config.source import PLACEHOLDER
from loadvane.ingest.topics import Names, Pattern, fill

ABSENT: Final = object()
Scopes = tuple[Any, ...]  # the payload, and then the item reached at each fan


class Place(NamedTuple):
    scope: int
    keys: tuple[str, ...]
    has_placeholders: bool

    def look(self, scopes: Scopes, names: Names) -> Any:
        """What is there, or ABSENT."""
        keys = [fill(key, names) for key in self.keys] if self.has_placeholders else self.keys
        node = scopes[self.scope]
        try:
            for key in keys:
                node = node[int(key)] if type(node) is list else node[key]
        except (LookupError, TypeError, ValueError):
            return ABSENT
        return node


class Walk:
    def __init__(self, path: Sequence[str]) -> None:
        self._path = tuple(path)
        self._depths = [i + 1 for i, key in enumerate(path) if key == "*" or PLACEHOLDER.search(key)]
        self._fans = [
            (self.place(path[: depth - 1]), None if path[depth - 1] == "*" else Pattern(path[depth - 1]))
            for depth in self._depths
        ]

    def place(self, path: Sequence[str]) -> Place:
        shared = [depth for depth in self._depths if tuple(path[:depth]) == self._path[:depth]]
        keys = tuple(path[max(shared, default=0) :])
        if "*" in keys:
            raise ValueError(f"the * in {'.'.join(path)} should be where the path of the value has one")
        return Place(len(shared), keys, any(map(PLACEHOLDER.search, keys)))

    def over(
        self, payload: Any, names: Names
    ) -> Sequence[tuple[Scopes, Names]] | Iterator[tuple[Scopes, Names]]:
        return self._fan_out((payload,), names) if self._fans else (((payload,), names),)

    def _fan_out(self, scopes: Scopes, names: Names) -> Iterator[tuple[Scopes, Names]]:
        if len(scopes) > len(self._fans):
            yield scopes, names
            return
        place, pattern = self._fans[len(scopes) - 1]
        node = place.look(scopes, names)
        if isinstance(node, dict | list):
            for key, item in node.items() if isinstance(node, dict) else enumerate(node):
                found = names if pattern is None else pattern.match(str(key), names)
                if found is not None:
                    yield from self._fan_out((*scopes, item), found)
