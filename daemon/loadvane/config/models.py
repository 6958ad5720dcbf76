"""How a site's forecasters are built and kept up to date."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, Self

import msgspec
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from loadvane.config.section import Duration, Section
from loadvane_models.forecast.options import (
    MAX_CLUSTERS,
    Activation,
    Clustering,
    ForecastOptions,
    Preset,
    Regressor,
    SvrKernel,
)

MEMBERS = ("ga_tcn", "ensemble")
# What was tuned for one preset or regressor says nothing about another.
_PREMISES = ("preset", "regressor")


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
    lasso_alpha: PositiveFloat | None = Field(None, description="LASSO's penalty.")
    svr_kernel: SvrKernel | None = Field(None, description="SVR's kernel.")
    svr_c: PositiveFloat | None = Field(None, description="SVR's cost of an error.")
    svr_gamma: PositiveFloat | None = Field(None, description="The scale of SVR's kernel.")
    ann_units: PositiveInt | None = Field(None, description="In the ANN's hidden layer.")
    ann_activation: Activation | None = Field(None, description="Of the ANN's hidden layer.")
    xgboost_trees: PositiveInt | None = Field(None, description="In each cluster.")
    xgboost_rate: float | None = Field(None, gt=0, le=1, description="XGBoost's learning rate.")
    xgboost_depth: PositiveInt | None = Field(None, description="Of each tree.")

    @model_validator(mode="after")
    def _settings_suit_the_regressor(self) -> Self:
        for name in sorted(self.model_fields_set):
            kind, is_its_own, _ = name.partition("_")
            if is_its_own and kind != self.regressor:
                raise ValueError(f'{name} needs regressor = "{kind}"')
        return self


class Models(Section):
    retrain_every: Duration = Field(timedelta(days=14), description="Drift brings it forward.")
    reselect_every: Duration = Field(timedelta(days=90), description="How often SHAP reselects the inputs.")
    ga_tcn: GaTcn = Field(default_factory=GaTcn)
    ensemble: Ensemble = Field(default_factory=Ensemble)

    @property
    def options(self) -> ForecastOptions:
        return msgspec.convert(self.model_dump(include=set(MEMBERS)), ForecastOptions)

    def given(self, member: str) -> dict[str, Any]:
        """What the settings file says of a member, and so no tuning may change."""
        given: dict[str, Any] = getattr(self, member).model_dump(exclude_unset=True)
        # A regressor's own setting holds the site to that regressor, named or not.
        if member == "ensemble" and any("_" in name for name in given):
            given["regressor"] = self.ensemble.regressor
        return given

    def options_with(self, tuned: Mapping[str, Mapping[str, Any]]) -> ForecastOptions:
        """With each member's tuned settings, wherever the settings file leaves room for them."""
        options = self.options
        for member, choice in tuned.items():
            given = {"preset": getattr(self, member).preset} | self.given(member)
            if any(choice[name] != given[name] for name in _PREMISES if name in choice and name in given):
                continue
            # A kernel from the file and tuned dilations may together look back too far.
            with suppress(msgspec.ValidationError):
                section = msgspec.convert({**choice, **given}, type(getattr(options, member)))
                options = msgspec.structs.replace(options, **{member: section})
        return options

    @model_validator(mode="after")
    def _network_can_be_built(self) -> Self:
        self.options.ga_tcn.settings()
        return self
