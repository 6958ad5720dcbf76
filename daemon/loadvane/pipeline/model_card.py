"""What a meter is forecast with, and how well: the stored summaries, with names in place of keys."""

from collections.abc import Iterable, Mapping
from typing import Any

from loadvane.clock import iso
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.standing import stage_of
from loadvane.pipeline.state import MeterState, SiteState
from loadvane.store.database import Database
from loadvane.store.models import trainings_of
from loadvane_models.forecast.summary import CALENDAR, ModelSummary


def model_card(db: Database, roster: Roster, state: SiteState, key: str) -> dict[str, Any]:
    training = next(iter(trainings_of(db, roster.name)), None)
    summary, meter = training.summary if training else ModelSummary(), state.meters.get(key)
    network, ensemble = summary.ga_tcn, summary.ensembles.get(key)
    names = {**roster.names, CALENDAR: "calendar"}

    def named(keys: Iterable[str]) -> list[str]:
        return [names[key] for key in keys if key in names]

    def by_name(values: Mapping[str, Any]) -> dict[str, Any]:
        return {names[key]: value for key, value in values.items() if key in names}

    return {
        "site": roster.name,
        "meter": roster.names[key],
        "unit": roster.points[key].unit,
        "stage": stage_of(meter),
        "last_training": training and iso(training.time),
        "training_reason": training and training.reason,
        "untrained_because": summary.skipped.get(key),
        "models": _models(meter, summary, key) if meter else [],
        "selection": network
        and {
            "preset": network.preset,
            "kept": named(network.kept),
            "dropped": named(network.dropped),
            "shap": by_name(network.shap.get(key, {})),
            "input_weights": by_name(network.input_weights.get(key, {})),
        },
        "ensemble": ensemble
        and {
            "preset": ensemble.preset,
            "clustering": ensemble.clustering,
            "regressor": ensemble.regressor,
            "clusters": ensemble.clusters,
            "dropped": by_name(ensemble.dropped),
        },
    }


def _models(meter: MeterState, summary: ModelSummary, key: str) -> list[dict[str, Any]]:
    errors, weights = meter.blend.recent_errors(), meter.blend.weights()
    trained_on = {
        v.member: {
            "first": iso(v.trained_from),
            "until": iso(v.trained_until),
            "steps": v.rows,
            "why": v.reason,
        }
        for v in summary.verdicts
        if v.meter == key
    }
    baseline = errors.get("last_value")
    return [
        {
            "name": name,
            "weight": weights.get(name),
            "recent_error": errors.get(name),
            "against_last_value": errors[name] / baseline if baseline and name in errors else None,
            "trained_on": trained_on.get(name),
        }
        for name in ("blend", *meter.members, "last_value")
    ]
