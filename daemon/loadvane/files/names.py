"""Compare names forgivingly."""

import re
import unicodedata
from collections.abc import Iterable

_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")


def words(name: str) -> str:
    """Such as "meter id" for "MeterId" or "METER_ID"."""
    return " ".join(re.findall(r"[^\W_]+", _HUMP.sub(" ", unicodedata.normalize("NFKC", name)))).casefold()


def squeezed(name: str) -> str:
    """Without case, spaces or punctuation; and without leading zeros, which spreadsheets take off ids."""
    # "A+" and "A-" are different registers, and room 1.2 is not room 12.
    signed = re.sub(r"(?<=\w)-(?=$|[ )])", " minus ", name.replace("+", " plus "))
    text = re.sub(r"(?<!\d) | (?!\d)", "", words(signed))
    return text.lstrip("0") or text or name


def fits(pattern: str, names: Iterable[str]) -> bool:
    """Whether one of the names is `pattern`, in which * stands for anything. An empty one fits all."""
    if not pattern:
        return True
    if "*" not in pattern:
        return squeezed(pattern) in map(squeezed, names)
    wanted = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.IGNORECASE)
    return any(map(wanted.fullmatch, names))
