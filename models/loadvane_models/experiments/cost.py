"""Small pieces whose timing says how long the real ones will take."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from loadvane_models.experiments.ensembles import ClusterRun
from loadvane_models.experiments.networks import NetworkRun, SelectionRun
from loadvane_models.experiments.piece import Piece
from loadvane_models.experiments.split import Split
from loadvane_models.forecast.options import MAX_CLUSTERS, EnsembleOptions
from loadvane_models.selection.shortlist import LONGEST

# The published network stops once ten epochs have brought no gain, and when that is cannot be known ahead.
USUAL_EPOCHS = 20


class Sample(NamedTuple):
    piece: Piece[Any]
    usually: float  # how many times as long the real piece takes
    at_most: float


def sample_of(piece: Piece[Any], split: Split) -> Sample | None:
    """None for the few pieces that take seconds."""
    if isinstance(piece, NetworkRun | SelectionRun):
        settings = piece.options.settings()
        epoch = NetworkRun(
            replace(piece.options, epochs=1, encoder=settings.encoder, attention=None, attention_units=None)
        )
        rounds = 1 + min(len(split.layout.inputs), LONGEST) // 2 if isinstance(piece, SelectionRun) else 1
        return Sample(epoch, rounds * min(USUAL_EPOCHS, settings.epochs), rounds * settings.epochs)
    if isinstance(piece, ClusterRun):
        count = 1 if piece.options.clusters == 1 else MAX_CLUSTERS // 2
        options = EnsembleOptions(piece.options.preset, regressor=piece.options.regressor, clusters=count)
        return Sample(ClusterRun(split.layout.meters[0], options), 1, 1)
    return None
