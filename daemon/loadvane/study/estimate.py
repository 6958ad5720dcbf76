"""How long the pieces of a study will take on this computer."""

from collections.abc import Sequence
from typing import Any

from loadvane.alarms.wording import duration
from loadvane.clock import MINUTE
from loadvane.study.bench import Submit
from loadvane_models.experiments.cost import USUAL_EPOCHS, sample_of
from loadvane_models.experiments.piece import Piece
from loadvane_models.experiments.split import Split


def expected_time(pieces: Sequence[Piece[Any]], split: Split, submit: Submit, jobs: int) -> str:
    samples = [sample for piece in pieces if (sample := sample_of(piece, split))]
    small = list(dict.fromkeys(sample.piece for sample in samples))
    # Twice, because a worker's first piece also pays for its imports and for the features.
    runs = [{piece: submit(piece) for piece in small} for _ in range(2)]
    seconds = {piece: min(run[piece].result().seconds for run in runs) for piece in small}
    usually = sum(seconds[sample.piece] * sample.usually for sample in samples) / jobs
    at_most = sum(seconds[sample.piece] * sample.at_most for sample in samples) / jobs
    text = f"Expect about {rough_duration(usually)}"
    if rough_duration(at_most) == rough_duration(usually):
        return f"{text}."
    return f"{text} if each network stops after {USUAL_EPOCHS} epochs, or {rough_duration(at_most)} at most."


def rough_duration(seconds: float) -> str:
    return duration(max(round(1000 * seconds), MINUTE))
