"""Columns of text, kept in Arrow so that a million cells cost no million Python strings."""

from collections.abc import Callable
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

Texts = Any  # an Arrow array of strings, without nulls


def trimmed(cells: Texts) -> Texts:
    return pc.utf8_trim(cells, ' \t\n\0"\xa0\ufeff')


def mask(flags: Any) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False), bool)


def translate(cells: Texts, meaning: Callable[[str], Any], dtype: Any) -> NDArray[Any]:
    """The meaning of each cell, which is worked out once for each distinct text."""
    encoded = cells.dictionary_encode()
    meanings = np.array([meaning(text) for text in encoded.dictionary.to_pylist()], dtype)
    return meanings[np.asarray(encoded.indices)]  # type: ignore[no-any-return]


class Codes(dict[str, int]):
    """Numbers each distinct text as it is first met. Texts that look the same get one number."""

    def __missing__(self, text: str) -> int:
        return self.setdefault(text, len(self))

    def of(self, cells: Texts) -> NDArray[np.int32]:
        return translate(cells, lambda text: self[normalize("NFC", text).replace("\xa0", " ")], np.int32)
