"""Why a message, or a value in it, gave no reading."""

from enum import StrEnum

from loadvane.errors import LoadvaneError


class Reason(StrEnum):
    TOO_LARGE = "message too large"
    UNREADABLE = "unreadable payload"
    NO_VALUE = "value not found"
    NOT_A_NUMBER = "not a number"
    WRONG_UNIT = "wrong unit"
    BAD_TIME = "unreadable time"
    FUTURE = "time in the future"
    UNSET_CLOCK = "clock not set"
    NO_BIRTH = "Sparkplug birth missed"
    LOST = "Sparkplug messages lost"
    NO_POINT = "point not made"
    SEVERAL_TOPICS = "several topics feed one point"


class RefusalError(LoadvaneError):
    def __init__(self, reason: Reason, detail: str, entry: tuple[str, str] | None = None) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason, self.detail = reason, detail
        self.entry = entry  # the site and the name in the settings, unless it concerns the whole message


def quoted(value: object) -> str:
    """A stranger's value, short and on one line. What an object or array holds may be secret."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "an array"
    return f"{value[:60] if isinstance(value, str | bytes) else value!r:.70}"
