"""SenML in JSON (RFC 8428)."""

import msgspec

from loadvane.clock import SECOND
from loadvane.ingest.formats.metrics import Metrics
from loadvane.ingest.formats.text import read_json
from loadvane.ingest.refusal import Reason, RefusalError

_RELATIVE_BELOW = 2**28
_MAX_BASE_NAME = 200  # it is repeated in every record's name


class _Record(msgspec.Struct):
    bn: str | None = None
    bt: float | None = None
    bu: str | None = None
    bv: float | None = None
    bs: float | None = None
    n: str = ""
    t: float = 0
    u: str | None = None
    v: float | None = None
    vs: str | None = None
    vb: bool | None = None
    s: float | None = None


def read_senml(payload: bytes, received: int | None) -> Metrics:
    """Relative times count from `received`, which is None for a message that may have waited."""
    try:
        records = msgspec.convert(read_json(payload), list[_Record])
    except (msgspec.ValidationError, OverflowError) as error:
        raise RefusalError(Reason.UNREADABLE, f"not SenML: {error}") from None
    metrics: Metrics = {}
    name, unit, base_time, base_value, base_sum = "", "", 0.0, 0.0, 0.0
    for record in records:
        name = name if record.bn is None else record.bn
        unit = unit if record.bu is None else record.bu
        base_time = base_time if record.bt is None else record.bt
        base_value = base_value if record.bv is None else record.bv
        base_sum = base_sum if record.bs is None else record.bs
        if len(name) > _MAX_BASE_NAME:
            raise RefusalError(Reason.TOO_LARGE, f"a base name is over {_MAX_BASE_NAME} characters")
        stated_unit = record.u or unit
        value: float | str | bool | None = record.vb if record.vs is None else record.vs
        if record.v is not None:
            value = base_value + record.v
        elif value is None and record.s is not None:
            # A sum is the value's integral over seconds.
            value, stated_unit = base_sum + record.s, "J" if stated_unit == "W" else ""
        if value is not None:
            time = _time(base_time + record.t, received)
            metrics.setdefault(name + record.n, []).append(
                {"value": value, "time": time, "unit": stated_unit}
            )
    return metrics


def _time(seconds: float, received: int | None) -> float | None:
    if seconds >= _RELATIVE_BELOW:
        return seconds
    return None if received is None or seconds == 0 else received / SECOND + seconds
