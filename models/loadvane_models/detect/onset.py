"""Looking back from an alarm: when did the deviation begin, and how?"""

from loadvane_models.detect.expectation import Expectation
from loadvane_models.detect.step import Step, clipped

_LEAST_PART, _PART_OF_IT = 0.1, 0.4  # of the excess that was found
_LEAST_SIZE = 0.02
_CREEP_HOURS = 48


def steps_since_onset(expectation: Expectation, excess: float) -> int:
    """The number of latest steps that are best explained as a deviation of about this size."""
    best, most, total, size = 1, 0.0, 0.0, expectation.size.value
    for count, step in enumerate(reversed(expectation.pending), start=1):
        if not step.trusted:
            break
        # On a steady meter even a small part of the excess stands out, but not a trifle before a jump.
        noise = max(_LEAST_SIZE * size, expectation.spread.at(step, size))
        total += clipped(step.excess / excess, 1.5) - min(_PART_OF_IT, max(_LEAST_PART, noise / abs(excess)))
        if total > most:
            best, most = count, total
    return best


def is_growing(steps: list[Step], step_hours: float) -> bool:
    """Whether the excess took days to build up. Whole days are compared, as it may vary with the hour."""
    if len(steps) * step_hours < _CREEP_HOURS:
        return False
    day = round(24 / step_hours)
    return sum(step.excess for step in steps[-day:]) > 1.4 * sum(step.excess for step in steps[:day])
