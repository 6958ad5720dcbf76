"""What is known about how a reading got its time."""

from enum import IntFlag


class Flag(IntFlag):
    NONE = 0
    ENDS_INTERVAL = 1  # an energy reading that covers the time before its stamp, not after
    QUEUED = 2  # it had no time of its own and waited at the broker, so it is older than its stamp
    RESTART = 4  # a counter's reading that does not follow from the one before, because of a correction
