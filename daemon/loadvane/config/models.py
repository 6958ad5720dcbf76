"""How a site's forecasters are built and kept up to date."""

from datetime import timedelta
from typing import Self

import msgspec
from pydantic import Field, PositiveInt, model_validator

from loadvane.config.section import Duration, Section
from loadvane_models.forecast.options import MAX_CLUSTERS, Clustering, ForecastOptions, Preset, Regressor


class GaTcn(Section):
    preset: Preset = Field("default", description="The starting point for the settings below.")
    filters: PositiveInt | None = Field(None, description="Of each convolution.")
    kernel: int | None = Field(None, ge=2, description="The width of each convolution.")
    dilations: tuple[PositiveInt, ...] | None = Field(None, min_length=1, description="One a block.")
    dropout: float | None = Field(None, ge=0, lt=1, description="After each convolution.")
    attention_units: PositiveInt | None = Field(None, description="The size of the attention vector.")
    batch_norm: bool | None = Field(None, description="Add batch normalisation.")
    epochs: PositiveInt | None = Field(None, description="The most passes over the training data.")
    target_error: float | None = Field(None, gt=0, description="Selection stops below this error.")


class Ensemble(Section):
    preset: Preset = Field("default", description="The starting point for the settings below.")
    clustering: Clustering = Field("kmeans", description="The method.")
    regressor: Regressor = Field("xgboost", description="One a cluster.")
    clusters: int | None = Field(
        None, ge=1, le=MAX_CLUSTERS, description="By default, chosen by forecast error."
    )


class Models(Section):
    retrain_every: Duration = Field(timedelta(days=30), description="Drift brings it forward.")
    reselect_every: Duration = Field(timedelta(days=90), description="How often SHAP reselects the inputs.")
    ga_tcn: GaTcn = Field(default_factory=GaTcn)
    ensemble: Ensemble = Field(default_factory=Ensemble)

    @property
    def options(self) -> ForecastOptions:
        return msgspec.convert(self.model_dump(include={"ga_tcn", "ensemble"}), ForecastOptions)

    @model_validator(mode="after")
    def _network_can_be_built(self) -> Self:
        self.options.ga_tcn.settings()
        return self
