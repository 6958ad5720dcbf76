"""What the experiments find, in plain values. Light to import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan, nan
from statistics import fmean
from typing import NamedTuple

import pandas as pd
from msgspec import Struct

from loadvane_models.forecast.options import Clustering, EnsembleOptions, Regressor
from loadvane_models.forecast.summary import NetworkSummary
from loadvane_models.metrics import Errors

GA_TCN = "GA-TCN"
SELECTED = "GA-TCN, selected inputs"
ARIMA = "ARIMA"
BLEND = "loadvane's blend"
LAST_VALUE = "Last value"


class Score(Struct, frozen=True):
    """One model's errors for one load. Only those on the validation part may decide anything."""

    validation: Errors
    test: Errors
    validation_nmae: float  # NaN for a load that was zero throughout, as is the next
    test_nmae: float


Scores = dict[str, Score]  # by load


def validation_loss(runs: Sequence[Scores]) -> float:
    """MAE over the mean load, so that loads in different units count alike; the mean of loads and runs."""
    shares = [score.validation_nmae for scores in runs for score in scores.values()]
    return fmean([share for share in shares if not isnan(share)] or [nan])


class Clustered(Struct, frozen=True):
    """One ensemble, and its clusters among the training rows."""

    score: Score
    davies_bouldin: float  # lower is better; NaN for a single cluster, as is the next
    calinski_harabasz: float  # higher is better
    rows: list[list[int]]  # for each cluster, its rows at each hour of a working day, and then of a day off
    weekdays: list[list[int]]  # and on each day of the week, from Monday
    loads: list[float]  # each cluster's mean


class Correlations(Struct, frozen=True):
    inputs: list[str]  # of each column; a direction has two
    columns: list[str]
    matrix: list[list[float]]  # with one more row and column, for the load's next step
    dropped: dict[str, str]


class Part(NamedTuple):
    name: str
    first: pd.Timestamp
    last: pd.Timestamp
    steps: int

    def dates(self, timezone: str) -> str:
        return " to ".join(f"{time.tz_convert(timezone):%Y-%m-%d}" for time in (self.first, self.last))


Pairing = tuple[Clustering, Regressor]


@dataclass(frozen=True)
class EnsembleResults:
    """The cluster ensemble's study of one load."""

    unseen: float  # the share of the test part's readings that lie outside the range of the training part's
    correlations: Correlations
    grid: Mapping[EnsembleOptions, Score]  # empty unless the regressors' grids were searched
    unclustered: Mapping[Regressor, Score]
    pairings: Mapping[Pairing, Mapping[int, Clustered]]  # by K

    def chosen_count(self, pairing: Pairing) -> int:
        by_count = self.pairings[pairing]
        return min(by_count, key=lambda count: by_count[count].score.validation.mae)

    def chosen(self, pairing: Pairing) -> Clustered:
        return self.pairings[pairing][self.chosen_count(pairing)]

    def chosen_pairing(self, regressor: Regressor | None = None) -> Pairing:
        """The best on the validation part, of all or of those with this regressor."""
        among = [pairing for pairing in self.pairings if regressor in (None, pairing[1])]
        return min(among, key=lambda pairing: self.chosen(pairing).score.validation.mae)

    def index_optima(self, pairing: Pairing) -> tuple[int | None, int | None]:
        """The K that Davies-Bouldin prefers, and the K that Calinski-Harabasz does."""
        known = {count: found for count, found in self.pairings[pairing].items() if len(found.rows) > 1}
        return (
            min(known, key=lambda count: known[count].davies_bouldin, default=None),
            max(known, key=lambda count: known[count].calinski_harabasz, default=None),
        )


@dataclass(frozen=True)
class Results:
    """A list of `Scores` has one for each seed."""

    published: bool
    parts: Sequence[Part]
    baselines: Mapping[str, Scores]
    attention: Mapping[int, Sequence[Scores]]
    attention_units: int
    networks: Mapping[str, Sequence[Scores]]
    selection: NetworkSummary
    ensembles: Mapping[str, EnsembleResults]

    @property
    def loads(self) -> list[str]:
        return list(self.ensembles)
