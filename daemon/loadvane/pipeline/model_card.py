"""What a meter is forecast with, and how well: the stored summaries, with names in place of keys."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from loadvane.clock import iso
from loadvane.config.settings import Settings
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.standing import stage_of
from loadvane.pipeline.state import MeterState, SiteState
from loadvane.store.database import Database
from loadvane.store.models import TrainingRecord, trainings_of
from loadvane.store.standings import Stage
from loadvane.store.states import read_state
from loadvane.units import Measure
from loadvane_models.forecast.summary import CALENDAR, ModelSummary

TRAININGS_SHOWN = 20
Value = TypeVar("Value")


@dataclass(frozen=True)
class TrainedOn:
    first: str
    until: str
    steps: int
    why: str


@dataclass(frozen=True)
class ModelScore:
    """The recent mean absolute error, and that as a share of the error of repeating the last value."""

    name: str
    weight: float | None
    recent_error: float | None
    against_last_value: float | None
    trained_on: TrainedOn | None


@dataclass(frozen=True)
class Selection:
    """The GA-TCN's inputs. `shap` has each one's share before any was dropped, largest first."""

    preset: str
    kept: list[str]
    dropped: list[str]
    shap: dict[str, float]
    input_weights: dict[str, float]


@dataclass(frozen=True)
class Ensemble:
    """`dropped` says of each input whether it was weak or redundant."""

    preset: str
    clustering: str
    regressor: str
    clusters: int
    dropped: dict[str, str]


@dataclass(frozen=True)
class PastTraining:
    """Which of the meter's models it replaced, and where the old one was kept."""

    time: str
    reason: str
    steps: int
    replaced: list[str]
    kept: list[str]


@dataclass(frozen=True)
class ModelCard:
    """Errors are rates, in `unit`. Trainings come newest first."""

    site: str
    meter: str
    unit: str
    stage: Stage
    untrained_because: str | None
    models: list[ModelScore]
    selection: Selection | None
    ensemble: Ensemble | None
    trainings: list[PastTraining]


def model_cards(db: Database, settings: Settings, site: str) -> list[ModelCard]:
    roster, state = Roster.load(db, settings, site), SiteState.decode(read_state(db, site))
    trainings = trainings_of(db, site)[:TRAININGS_SHOWN]
    return [_card(roster, state.meters.get(key), trainings, key) for key in roster.layout.meters]


def _card(
    roster: Roster, meter: MeterState | None, trainings: Sequence[TrainingRecord], key: str
) -> ModelCard:
    summary = trainings[0].summary if trainings else ModelSummary()
    names = {**roster.names, CALENDAR: "calendar"}

    def named(keys: Iterable[str]) -> list[str]:
        return [names[key] for key in keys if key in names]

    def by_name(values: Mapping[str, Value]) -> dict[str, Value]:
        return {names[key]: value for key, value in values.items() if key in names}

    measure = roster.points[key].measure(roster.site.step)
    selection = ensemble = None
    if network := summary.ga_tcn:
        shares = by_name(network.shap.get(key, {})), by_name(network.input_weights.get(key, {}))
        selection = Selection(network.preset, named(network.kept), named(network.dropped), *shares)
    if own := summary.ensembles.get(key):
        ensemble = Ensemble(own.preset, own.clustering, own.regressor, own.clusters, by_name(own.dropped))
    return ModelCard(
        site=roster.name,
        meter=roster.names[key],
        unit=measure.rate_unit,
        stage=stage_of(meter),
        untrained_because=summary.skipped.get(key),
        models=_scores(meter, summary, key, measure) if meter else [],
        selection=selection,
        ensemble=ensemble,
        trainings=[_past(training, key) for training in trainings],
    )


def _past(training: TrainingRecord, key: str) -> PastTraining:
    verdicts = [verdict for verdict in training.summary.verdicts if verdict.meter == key]
    replaced, kept = ([v.member for v in verdicts if v.replaced is wanted] for wanted in (True, False))
    return PastTraining(iso(training.time), training.reason, training.summary.rows, replaced, kept)


def _scores(meter: MeterState, summary: ModelSummary, key: str, measure: Measure) -> list[ModelScore]:
    errors = {name: measure.rate(error) for name, error in meter.blend.recent_errors().items()}
    weights = meter.blend.weights()
    trained_on = {
        v.member: TrainedOn(iso(v.trained_from), iso(v.trained_until), v.rows, v.reason)
        for v in summary.verdicts
        if v.meter == key
    }
    baseline = errors.get("last_value")
    return [
        ModelScore(
            name,
            weights.get(name),
            errors.get(name),
            errors[name] / baseline if baseline and name in errors else None,
            trained_on.get(name),
        )
        for name in ("blend", *meter.members, "last_value")
    ]
