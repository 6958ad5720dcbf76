"""Recognise a unit, by itself or within a name."""

import re
import unicodedata
from functools import cache

from loadvane.units.catalogue import CATALOGUE, Unit

_LONGEST = 40
_REWRITES = (
    (re.compile(r"[\s_-]per[\s_-]"), "/"),
    (re.compile(r"[\s_.·*^-]"), ""),
    (re.compile(r"(hours?|hrs?)$"), "h"),
    (re.compile(r"/minute$"), "/min"),
    (re.compile(r"/sec(ond)?$"), "/s"),
)
_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
_WORD = re.compile(r"°[^\W_]?|%|[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{3})(?=[A-Z])")
_WARMTH = "temp|oat|dew|bulb"
# In "phase_c" or "wing_w" the letter is no unit, so these count only if the name says what is measured.
_NEEDS_HINT = {
    **dict.fromkeys(("c", "f", "k"), _WARMTH),
    **dict.fromkeys(("deg", "degree", "degrees", "°"), "dir|wind|angle|azimuth"),
    **dict.fromkeys(("tr", "rt"), "cool|chill|chw"),
    **dict.fromkeys(("l", "cf", "kl"), "water|gas|vol"),
    **dict.fromkeys(("w", "gw", "va"), "pow|load|demand|elec"),
    **dict.fromkeys(("t", "th", "lb"), "steam"),
    "j": "energy",
    "v": "volt",
    "a": "current",
    "var": "reactive",
    "pa": "press",
    "ms": "wind|speed",
    "ls": "flow",
    "lh": "flow",
}


def find_unit(text: str) -> Unit | None:
    """The unit that `text` spells, such as "KWH", "deg F" or "m3/hr"."""
    if entry := CATALOGUE.get(text.strip()):
        return entry.unit
    return _spellings().get(_key(text)) if len(text) <= _LONGEST else None


def unit_in_name(name: str) -> Unit | None:
    """The unit in a column's or field's name, such as "air_temp_c", "Import T1 kWh" or "Power (W)"."""
    for text in reversed(_BRACKETED.findall(name)):
        if unit := find_unit(text):
            return unit
    for spaced in (name, _CAMEL_HUMP.sub(" ", name)):
        words = _WORD.findall(spaced)
        for end in range(len(words), 0, -1):
            for start in range(max(end - 4, 0), end):
                text = " ".join(words[start:end])
                hint = _NEEDS_HINT.get(_key(text), "")
                if (unit := find_unit(text)) and re.search(hint, name, re.IGNORECASE):
                    return unit
    return None


def _key(text: str) -> str:
    # The ordinal indicator is the degree sign of many keyboards.
    key = unicodedata.normalize("NFKC", text.replace("º", "°")).casefold()
    for pattern, replacement in _REWRITES:
        key = pattern.sub(replacement, key)
    return key


@cache
def _spellings() -> dict[str, Unit]:
    """Where two units share a spelling the first wins, so "mwh" is a megawatt-hour."""
    spellings: dict[str, Unit] = {}
    for entry in CATALOGUE.values():
        for text in (entry.unit.symbol, *entry.spellings):
            spellings.setdefault(_key(text), entry.unit)
    for key, unit in list(spellings.items()):
        if "/" in key:
            spellings.setdefault(key.replace("/", ""), unit)
        elif len(key) > 2 or key == "lb":
            spellings.setdefault(f"{key}s", unit)
    return spellings
