"""The unit of work."""

from typing import Protocol, TypeVar

from loadvane_models.experiments.split import Split

Outcome = TypeVar("Outcome", covariant=True)


class Piece(Protocol[Outcome]):
    """A frozen dataclass. Its outcome depends on its fields and the split alone, so it can be kept."""

    def run(self, split: Split) -> Outcome: ...
