"""What is known about how a reading got its time, and how whole a step must be."""

from enum import IntFlag

USABLE = 0.7  # the completeness from which a step stands for its whole length


class Flag(IntFlag):
    NONE = 0
    ENDS_INTERVAL = 1  # an energy reading that covers the time before its stamp, not after
    QUEUED = 2  # it had no time of its own and waited at the broker, so it is older than its stamp
    RESTART = 4  # a counter's reading that does not follow from the one before, because of a correction
    UNHEARD = 8  # a gap that starts where loadvane stopped listening, and says nothing about the source
