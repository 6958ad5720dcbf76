"""A whole study, in two stages: first the choices are made, and then the models are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, get_args

from msgspec.structs import replace

from loadvane_models.experiments.baselines import ArimaRun, BlendRun, LastValueRun
from loadvane_models.experiments.ensembles import ClusterRun, CorrelationRun
from loadvane_models.experiments.grids import ATTENTION_SIZES, REGRESSOR_AXES, Axes, grid
from loadvane_models.experiments.networks import NETWORKS, NetworkRun, SelectionRun
from loadvane_models.experiments.piece import Piece
from loadvane_models.experiments.results import (
    ARIMA,
    BLEND,
    LAST_VALUE,
    SELECTED,
    EnsembleResults,
    Pairing,
    Results,
    validation_loss,
)
from loadvane_models.experiments.split import Split
from loadvane_models.forecast.options import (
    MAX_CLUSTERS,
    Clustering,
    EnsembleOptions,
    GaTcnOptions,
    Regressor,
)

Done = Mapping[Piece[Any], Any]
REGRESSORS: tuple[Regressor, ...] = get_args(Regressor)
PAIRINGS: list[Pairing] = [(method, kind) for kind, method in product(REGRESSORS, get_args(Clustering))]


@dataclass(frozen=True)
class Scope:
    network: GaTcnOptions
    seeds: int  # each network is trained this often, because two trainings differ as much as two networks
    grids: Mapping[Regressor, Axes] = field(default_factory=dict)  # without one, the paper's best settings
    attention_sizes: Sequence[int] = ATTENTION_SIZES
    cluster_counts: Sequence[int] = range(2, MAX_CLUSTERS + 1)


DEFAULT = Scope(GaTcnOptions(), seeds=5)
PUBLISHED = Scope(GaTcnOptions("published"), seeds=3, grids=REGRESSOR_AXES)


@dataclass(frozen=True)
class Plan:
    """`done` has the outcome of each piece that has been run."""

    split: Split
    scope: Scope
    with_arima: bool

    @property
    def loads(self) -> tuple[str, ...]:
        return self.split.layout.meters

    def choosing(self) -> list[Piece[Any]]:
        """The first stage."""
        pieces: list[Piece[Any]] = [SelectionRun(self.scope.network), BlendRun(), LastValueRun()]
        pieces += [ArimaRun(load) for load in self.loads if self.with_arima]
        pieces += [CorrelationRun(load) for load in self.loads]
        pieces += [run for load, kind in product(self.loads, REGRESSORS) for run in self._grid(load, kind)]
        sizes = self.scope.attention_sizes
        return pieces + [run for size in sizes for run in self._seeded(self._sized(size))]

    def comparing(self, done: Done) -> list[Piece[Any]]:
        """The second stage. Until the first is done, it is only as much work as it will be, not the same."""
        pieces: list[Piece[Any]] = [run for runs in self._networks(done).values() for run in runs]
        for load in self.loads:
            pieces += [self._unclustered(done, load, kind) for kind in REGRESSORS]
            pieces += [run for pairing in PAIRINGS for run in self._by_count(done, load, pairing).values()]
        return pieces

    def results(self, done: Done) -> Results:
        baselines = {LAST_VALUE: done[LastValueRun()], BLEND: done[BlendRun()]}
        if self.with_arima:
            baselines[ARIMA] = {load: done[ArimaRun(load)] for load in self.loads}
        sizes = self.scope.attention_sizes
        return Results(
            published=self.scope.network.preset == "published",
            parts=self.split.parts(),
            baselines=baselines,
            attention={size: [done[run] for run in self._seeded(self._sized(size))] for size in sizes},
            attention_units=self._attention_units(done),
            networks={name: [done[run] for run in runs] for name, runs in self._networks(done).items()},
            selection=done[SelectionRun(self.scope.network)],
            ensembles={load: self._ensemble_results(done, load) for load in self.loads},
        )

    def _seeded(self, options: GaTcnOptions, without: Sequence[str] = ()) -> list[NetworkRun]:
        return [NetworkRun(options, seed, tuple(without)) for seed in range(self.scope.seeds)]

    def _sized(self, size: int, encoder: str = "tcn", attention: str = "global") -> GaTcnOptions:
        return replace(self.scope.network, encoder=encoder, attention=attention, attention_units=size)

    def _attention_units(self, done: Done) -> int:
        runs = {size: self._seeded(self._sized(size)) for size in self.scope.attention_sizes}
        losses = {
            size: validation_loss([done[run] for run in own])
            for size, own in runs.items()
            if all(run in done for run in own)
        }
        return min(losses, key=losses.__getitem__, default=self.scope.attention_sizes[0])

    def _networks(self, done: Done) -> dict[str, list[NetworkRun]]:
        size, selection = self._attention_units(done), done.get(SelectionRun(self.scope.network))
        networks = {name: self._seeded(self._sized(size, *parts)) for name, parts in NETWORKS.items()}
        # Trained afresh: the loop's later rounds have had more training, as well as fewer inputs.
        dropped = selection.dropped if selection else self.split.layout.inputs
        return networks | ({SELECTED: self._seeded(self._sized(size), dropped)} if dropped else {})

    def _grid(self, load: str, kind: Regressor) -> list[ClusterRun]:
        choices = grid(self.scope.grids[kind]) if kind in self.scope.grids else []
        return [ClusterRun(load, replace(_as_published(kind), **choice)) for choice in choices]

    def _unclustered(self, done: Done, load: str, kind: Regressor) -> ClusterRun:
        searched = [run for run in self._grid(load, kind) if run in done]
        published = ClusterRun(load, _as_published(kind))
        return min(searched, key=lambda run: done[run].score.validation.mae, default=published)

    def _by_count(self, done: Done, load: str, pairing: Pairing) -> dict[int, ClusterRun]:
        method, kind = pairing
        options = self._unclustered(done, load, kind).options
        return {
            count: ClusterRun(load, replace(options, clustering=method, clusters=count))
            for count in self.scope.cluster_counts
        }

    def _ensemble_results(self, done: Done, load: str) -> EnsembleResults:
        return EnsembleResults(
            unseen=self.split.unseen(load),
            correlations=done[CorrelationRun(load)],
            grid={run.options: done[run].score for kind in REGRESSORS for run in self._grid(load, kind)},
            unclustered={kind: done[self._unclustered(done, load, kind)].score for kind in REGRESSORS},
            pairings={
                pairing: {count: done[run] for count, run in self._by_count(done, load, pairing).items()}
                for pairing in PAIRINGS
            },
        )


def _as_published(kind: Regressor) -> EnsembleOptions:
    return EnsembleOptions("published", regressor=kind, clusters=1)
