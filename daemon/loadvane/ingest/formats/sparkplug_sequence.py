"""Find lost Sparkplug messages by `seq`, which counts all that a node and its devices send."""

from dataclasses import dataclass, field

CYCLE = 256
# A clustered broker may deliver messages of different topics out of order.
REORDER_SECONDS = 2.0


@dataclass
class Sequence:
    last: int
    _missing: dict[int, float] = field(default_factory=dict)  # with when each was passed over

    def count_lost(self, number: int, now: float) -> int:
        """Take a message's number. Counts those that have by now been missing for too long."""
        ahead = (number - self.last) % CYCLE
        lost = [
            each
            for each, since in self._missing.items()
            # At a high rate, its number comes round again before the time is up.
            if now - since > REORDER_SECONDS or (each == number and ahead == 1)
        ]
        is_late = number in self._missing and ahead > CYCLE // 2
        for each in (*lost, number):
            self._missing.pop(each, None)
        if not is_late:
            self._missing |= {(self.last + skipped) % CYCLE: now for skipped in range(1, ahead)}
            self.last = number
        return len(lost)
