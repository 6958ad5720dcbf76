"""What can be set about the forecasters, and the spans of history that they work on."""

from datetime import timedelta
from math import inf
from typing import Literal

from msgspec import Struct, structs

LOOKBACK = timedelta(weeks=8)  # the most history that the forecast of one row reads
TRAINING_WINDOW = timedelta(days=730)
MIN_TRAINING = timedelta(days=14)

# What LOOKBACK leaves for the network at hourly steps, once the features have read their share.
MAX_CONTEXT = 288
MAX_CLUSTERS = 20

Preset = Literal["default", "published"]
Encoder = Literal["tcn", "lstm"]
Attention = Literal["none", "ordinary", "global"]
Clustering = Literal["kmeans", "kmedians", "hierarchical"]
Regressor = Literal["lasso", "svr", "ann", "xgboost"]
SvrKernel = Literal["linear", "poly", "rbf"]
Activation = Literal["tanh", "relu", "sigmoid"]


class NetworkSettings(Struct, frozen=True, kw_only=True):
    """A preset with its overrides applied."""

    preset: Preset
    encoder: Encoder = "tcn"
    attention: Attention = "global"
    filters: int
    kernel: int
    dilations: tuple[int, ...]
    dropout: float
    channel_dropout: float = 0.0  # the share of input channels hidden from each training sequence
    attention_units: int = 15
    batch_norm: bool = False
    window: int  # the steps that attention, and an LSTM, look back over
    epochs: int
    copies: int = 1  # that learn apart, from different random starts, and are averaged
    learning_rate: float
    target_error: float = 0.005  # selection stops once every load's MAE is under this share of its mean

    @property
    def context(self) -> int:
        """How many earlier rows of features reach one forecast."""
        encoded = 2 * (self.kernel - 1) * sum(self.dilations) if self.encoder == "tcn" else self.window - 1
        return encoded + self.window - 1


_PRESETS = {
    "default": NetworkSettings(
        preset="default",
        filters=24,
        kernel=2,
        dilations=(1, 3),
        dropout=0.0,
        channel_dropout=0.15,
        window=12,
        epochs=12,
        copies=2,
        learning_rate=0.01,
    ),
    "published": NetworkSettings(
        preset="published",
        filters=128,
        kernel=3,
        dilations=(1, 2, 4, 8, 16, 32),
        dropout=0.1,
        window=24,
        epochs=300,
        learning_rate=0.001,
    ),
}


class GaTcnOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """A preset, and what to change about it."""

    preset: Preset = "default"
    filters: int | None = None
    kernel: int | None = None
    dilations: tuple[int, ...] | None = None
    dropout: float | None = None
    attention_units: int | None = None
    batch_norm: bool | None = None
    epochs: int | None = None
    target_error: float | None = None
    encoder: Encoder | None = None
    attention: Attention | None = None

    def __post_init__(self) -> None:
        settings = self.settings()
        for name in ("filters", "kernel", "attention_units", "epochs"):
            if getattr(settings, name) < 1:
                raise ValueError(f"{name} must be at least 1")
        if min(settings.dilations, default=0) < 1:
            raise ValueError("dilations must be a list of numbers from 1 up, such as [1, 2, 4]")
        if not 0 <= settings.dropout < 1:
            raise ValueError("dropout must be at least 0 and under 1")
        if settings.context > MAX_CONTEXT:
            raise ValueError(
                f"this kernel and these dilations look back {settings.context} steps; "
                f"the most is {MAX_CONTEXT}"
            )

    def settings(self) -> NetworkSettings:
        overrides = {name: value for name, value in structs.asdict(self).items() if value is not None}
        return structs.replace(_PRESETS[self.preset], **overrides)


class EnsembleOptions(Struct, frozen=True, forbid_unknown_fields=True):
    preset: Preset = "default"
    clustering: Clustering = "kmeans"
    regressor: Regressor = "xgboost"
    clusters: int | None = None  # None: chosen by forecast error
    lasso_alpha: float | None = None  # these override the preset's settings for their regressor
    svr_kernel: SvrKernel | None = None
    svr_c: float | None = None
    svr_gamma: float | None = None
    ann_units: int | None = None
    ann_activation: Activation | None = None
    xgboost_trees: int | None = None
    xgboost_rate: float | None = None
    xgboost_depth: int | None = None

    def __post_init__(self) -> None:
        if self.clusters is not None and not 1 <= self.clusters <= MAX_CLUSTERS:
            raise ValueError(f"clusters must be from 1 to {MAX_CLUSTERS}")
        for name, value in structs.asdict(self).items():
            if isinstance(value, int | float) and not 0 < value < inf:
                raise ValueError(f"{name} must be above 0")


class ForecastOptions(Struct, frozen=True, forbid_unknown_fields=True):
    ga_tcn: GaTcnOptions = GaTcnOptions()
    ensemble: EnsembleOptions = EnsembleOptions()
