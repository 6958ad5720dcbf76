"""The outcomes of finished pieces, kept on disk so that a study can be interrupted."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from loadvane_models.experiments.piece import Piece
from loadvane_models.experiments.split import Split


class Shelf:
    """A file's name is a digest of all that its outcome depends on, so nothing here is ever out of date."""

    def __init__(self, folder: Path, split: Split) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        steps = split.steps
        about = version("loadvane"), split.layout, split.validation, split.test, steps.index[0], list(steps)
        self._digest = hashlib.sha256(repr(about).encode())
        self._digest.update(steps.to_numpy().tobytes() + split.masked.to_numpy().tobytes())
        self.done: dict[Piece[Any], Any] = {}

    def missing(self, pieces: Iterable[Piece[Any]]) -> list[Piece[Any]]:
        """Each once. The others are now in `done`."""
        pieces = list(dict.fromkeys(pieces))
        for piece in set(pieces) - self.done.keys():
            # A file that was cut short is made again.
            with suppress(FileNotFoundError, msgspec.DecodeError):
                kind = get_type_hints(piece.run)["return"]
                self.done[piece] = msgspec.msgpack.decode(self._path(piece).read_bytes(), type=kind)
        return [piece for piece in pieces if piece not in self.done]

    def keep(self, piece: Piece[Any], outcome: object) -> None:
        self._path(piece).write_bytes(msgspec.msgpack.encode(outcome))
        self.done[piece] = outcome

    def _path(self, piece: Piece[Any]) -> Path:
        digest = self._digest.copy()
        digest.update(repr(piece).encode())
        return self._folder / digest.hexdigest()[:32]
