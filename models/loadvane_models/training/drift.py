"""Noticing that a meter's model has stopped fitting it."""

from math import isfinite, log
from statistics import median

_LEAST_DAYS = 14
_TOLERANCE = 0.2  # in the log of the error, as are the next two
_WORST_DAY = 0.7  # so that a holiday or two cannot pass for drift
_EVIDENCE = 2.5


def has_drifted(daily_errors: list[float]) -> bool:
    """Whether the errors, each a day's MAE over the last value's, have lastingly risen (Page-Hinkley)."""
    errors = [log(error) for error in daily_errors if isfinite(error) and error > 0]
    if len(errors) < _LEAST_DAYS:
        return False
    from river.drift import PageHinkley  # a second to import, which a worker that only forecasts is spared

    usual = median(errors[:_LEAST_DAYS])
    detector = PageHinkley(min_instances=_LEAST_DAYS, delta=_TOLERANCE, threshold=_EVIDENCE, mode="up")
    for error in errors:
        detector.update(min(max(error - usual, -_WORST_DAY), _WORST_DAY))
        if detector.drift_detected:
            return True
    return False
