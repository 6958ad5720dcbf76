"""Looking back from an alarm: when did the deviation begin, and how?"""

from loadvane_models.detect.step import Step, clipped

_PART_OF_IT = 0.3  # of the excess that was found
_CREEP_HOURS = 48


def steps_since_onset(steps: list[Step], excess: float) -> int:
    """The number of latest steps that are best explained as a deviation of about this size."""
    best, most, total = 1, 0.0, 0.0
    for count, step in enumerate(reversed(steps), start=1):
        if not step.trusted:
            break
        total += clipped(step.excess / excess, 1.5) - _PART_OF_IT
        if total > most:
            best, most = count, total
    return best


def is_growing(steps: list[Step], step_hours: float) -> bool:
    """Whether the excess took days to build up. Whole days are compared, as it may vary with the hour."""
    if len(steps) * step_hours < _CREEP_HOURS:
        return False
    day = round(24 / step_hours)
    return sum(step.excess for step in steps[-day:]) > 1.4 * sum(step.excess for step in steps[:day])
