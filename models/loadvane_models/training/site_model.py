"""All of a site's trained models in one immutable blob, and forecasts from it.

The blob is MessagePack around plain numbers, safetensors and XGBoost's UBJSON: loading it runs no code.
"""

from datetime import timedelta
from functools import lru_cache
from typing import Generic, TypeVar

import msgspec
import pandas as pd
import torch
from msgspec import Struct

from loadvane_models.forecast.blend import CLUSTER_ENSEMBLE, GA_TCN
from loadvane_models.forecast.day_ahead import DayAhead
from loadvane_models.forecast.ensemble import Ensemble
from loadvane_models.forecast.features import Features
from loadvane_models.forecast.ga_tcn import GaTcn
from loadvane_models.forecast.profile import profile_outlook
from loadvane_models.forecast.summary import EnsembleSummary, NetworkSummary
from loadvane_models.forecast.windows import Floats
from loadvane_models.series.layout import Layout

Model = TypeVar("Model", GaTcn, Ensemble, DayAhead)
Choices = TypeVar("Choices")


class Entry(Struct, Generic[Model, Choices], frozen=True):
    """A model, what selection chose for it, and the steps that it learned from (ms since the epoch)."""

    model: Model
    choices: Choices
    trained_from: int
    trained_until: int
    rows: int


class SiteModel(Struct, frozen=True):
    step: timedelta
    networks: list[Entry[GaTcn, NetworkSummary]]
    ensembles: dict[str, Entry[Ensemble, EnsembleSummary]]
    outlooks: dict[str, Entry[DayAhead, None]]

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)


@lru_cache(maxsize=1)
def load(model: bytes) -> SiteModel:
    return msgspec.msgpack.decode(model, type=SiteModel)


def predict(model: bytes, layout: Layout, steps: pd.DataFrame, start: int) -> dict[str, pd.DataFrame]:
    """Each member's one-step forecasts of rows `start` on, each from earlier rows only.

    There is a column for each meter that the model knows; it knows none at another length of step.
    """
    torch.set_num_threads(1)
    site, times = load(model), steps.index[start:]
    members: dict[str, dict[str, Floats]] = {GA_TCN: {}, CLUSTER_ENSEMBLE: {}}
    if site.step == layout.step and len(times):
        features, first = Features.before(layout, steps, start)
        for network in site.networks:
            members[GA_TCN] |= network.model.predict(features, first)
        for entry in site.ensembles.values():
            members[CLUSTER_ENSEMBLE] |= entry.model.predict(features, first)
    return {
        member: pd.DataFrame({meter: known[meter] for meter in layout.meters if meter in known}, times)
        for member, known in members.items()
    }


def outlook(model: bytes, layout: Layout, steps: pd.DataFrame, start: int) -> dict[str, pd.DataFrame]:
    """Forecast, lower and upper of the day from row `start` on; the profile's for a meter without a model.

    Those rows are NaN, but for the temperature where a weather forecast gives it.
    """
    site = load(model)
    known = [meter for meter in layout.meters if meter in site.outlooks and site.step == layout.step]
    outlooks = profile_outlook(layout, steps, start) if len(known) < len(layout.meters) else {}
    features, first = Features.before(layout, steps, start)
    for meter in known:
        outlooks[meter] = site.outlooks[meter].model.outlook(features, first).set_axis(steps.index[start:])
    return outlooks
