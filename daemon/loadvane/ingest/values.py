"""Numbers, as payloads state them: plain, in text, with a unit or a status, or as a state."""

import re
from math import isfinite

from loadvane.config.point import Point, PointKind
from loadvane.ingest.refusal import Reason, RefusalError, quoted
from loadvane.units import UnitError, convert, find_unit

PLAIN_LIMIT = 1e60  # a whole number beyond it is no measurement
_MAX_TEXT = 200
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s.,:/_+-].*)?", re.ASCII)
# Niagara writes a point's status after its value: "41.5 kW {ok}", "0.0 {down,stale} @ def".
_STATUS = re.compile(r"([^{]+)\{([a-zA-Z, ]+)\}(?: @ \w+)?")
_BAD_STATUS = re.compile("fault|down|stale|disabled|null")
_SWITCH = {
    **dict.fromkeys(("true", "on", "open", "active", "yes"), 1.0),
    **dict.fromkeys(("false", "off", "closed", "inactive", "no"), 0.0),
}


def as_word(value: object) -> str:
    """One spelling for what is compared with a setting, so that 192, 192.0 and "192" are alike."""
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else quoted(value).removesuffix(".0")


class NumberReader:
    def __init__(self, point: Point) -> None:
        self._decimal_comma = point.decimal_comma
        self._gaps = {as_word(gap).casefold() for gap in point.gaps}
        self._has_no_codes = not (point.gaps or point.states)
        # A meter that says "off" has not said that it measures 0.
        self._states = dict(_SWITCH) if point.kind is PointKind.SENSOR else {}
        self._states |= {word.casefold(): number for word, number in point.states.items()}

    def read(self, stated: object) -> tuple[float | None, str]:
        """The number, or None for a gap, and the unit that came with it."""
        if type(stated) is float and not self._gaps:
            return stated, ""
        if type(stated) is int and self._has_no_codes and abs(stated) < PLAIN_LIMIT:
            return float(stated), ""
        if stated is None:
            return None, ""
        text = as_word(stated).strip()
        if len(text) > _MAX_TEXT:
            raise RefusalError(Reason.NOT_A_NUMBER, quoted(stated))
        if text.endswith("}") or "} @" in text:
            text = self._without_status(text)
        word = text.casefold()
        if word in self._gaps or word == "null":
            return None, ""
        if word in self._states:
            return self._states[word], ""
        if self._decimal_comma and isinstance(stated, str):
            text = text.translate({ord(","): ".", ord("."): ","})
        match = _QUANTITY.fullmatch(text)
        if match is None or (type(stated) is int and abs(stated) >= PLAIN_LIMIT):
            raise RefusalError(Reason.NOT_A_NUMBER, quoted(stated))
        return float(match[1]), (match[2] or "").strip()

    @staticmethod
    def _without_status(text: str) -> str:
        if match := _STATUS.fullmatch(text):
            return "null" if _BAD_STATUS.search(match[2]) else match[1].strip()
        return text


def scaled(number: float, stated_unit: str, point: Point) -> float:
    """As it is stored: multiplied, and in the point's unit."""
    number *= point.multiplier
    if stated_unit and stated_unit != point.unit:
        try:
            if point.unit or not find_unit(stated_unit):
                number = convert(number, stated_unit, point.unit)
        except UnitError:
            detail = f'the payload says {quoted(stated_unit)}, but the settings say unit = "{point.unit}"'
            raise RefusalError(Reason.WRONG_UNIT, detail) from None
    if not isfinite(number):
        raise RefusalError(Reason.NOT_A_NUMBER, str(number))
    return number
