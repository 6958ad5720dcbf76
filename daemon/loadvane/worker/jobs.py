"""Functions from arrays and model bytes to arrays and model bytes. Each imports its libraries when run."""

import pandas as pd

from loadvane_models.forecast.options import ForecastOptions, NetworkSettings
from loadvane_models.forecast.summary import ModelSummary
from loadvane_models.series.layout import Layout

HOUR_SECONDS = 3600


def training_seconds(layout: Layout, options: ForecastOptions, *_: object) -> float:
    """How long `train` may take on a small, busy computer before it counts as hung."""
    usual = _effort(ForecastOptions().ga_tcn.settings())
    scale = max(
        _effort(options.ga_tcn.settings()) / usual, 4 if options.ensemble.preset == "published" else 1
    )
    return min(scale * (1 + len(layout.meters) / 12), 12) * HOUR_SECONDS


def _effort(network: NetworkSettings) -> int:
    return network.copies * network.epochs * network.filters**2 * network.kernel * len(network.dilations)


def train(
    layout: Layout,
    options: ForecastOptions,
    steps: pd.DataFrame,
    masked: pd.DataFrame,
    seed: int,
    previous: bytes | None,
    reselect: bool,
) -> tuple[bytes | None, ModelSummary]:
    from loadvane_models import training

    trained = training.train(layout, options, steps, masked, seed=seed, previous=previous, reselect=reselect)
    return trained.model, trained.summary


def predict(model: bytes, layout: Layout, steps: pd.DataFrame, start: int) -> dict[str, pd.DataFrame]:
    from loadvane_models import training

    return training.predict(model, layout, steps, start)


def outlook(model: bytes, layout: Layout, steps: pd.DataFrame, start: int) -> dict[str, pd.DataFrame]:
    from loadvane_models import training

    return training.outlook(model, layout, steps, start)


def find_drift(daily_errors: dict[str, list[float]]) -> bool:
    from loadvane_models import training

    return any(training.has_drifted(errors) for errors in daily_errors.values())
