"""What a training did and found, in plain values that can be stored as JSON and shown to a person.

Points go by their column keys. Times are milliseconds since the epoch; errors are in the meter's unit.
"""

from msgspec import Struct, field

CALENDAR = "(calendar)"  # stands among the inputs in rankings and weights


class Verdict(Struct, frozen=True):
    """How one member's new model did for one meter, on recent steps that neither it nor the old one saw."""

    member: str  # "ga_tcn", "cluster_ensemble" or "outlook"
    meter: str
    replaced: bool
    reason: str
    trained_from: int  # of the model that is now in use, as are the next two
    trained_until: int
    rows: int
    error: float | None  # the new model's MAE; None if the meter had no such steps
    old_error: float | None
    last_value_error: float | None


class SelectionRound(Struct, frozen=True):
    inputs: list[str]
    errors: dict[str, float]  # each load's validation MAE over its mean


class NetworkSummary(Struct, frozen=True):
    """The GA-TCN in use, as of its last selection."""

    preset: str
    kept: list[str]
    dropped: list[str]
    shap: dict[str, dict[str, float]]  # load -> input -> share, largest first; empty for a lone meter
    input_weights: dict[str, dict[str, float]]  # load -> input -> the network's own weight
    rounds: list[SelectionRound]


class EnsembleSummary(Struct, frozen=True):
    """One meter's cluster ensemble in use, as of its last selection."""

    preset: str
    clustering: str
    regressor: str
    clusters: int
    error_by_clusters: dict[int, float]  # validation MAE; empty if the number was set
    kept: list[str]
    dropped: dict[str, str]  # input -> "weak" or "redundant", by Pearson's r


class ModelSummary(Struct, frozen=True):
    trained_from: int | None = None  # the steps that this training was given and could use
    trained_until: int | None = None
    rows: int = 0
    reselected: bool = False
    verdicts: list[Verdict] = field(default_factory=list)
    ga_tcn: NetworkSummary | None = None
    ensembles: dict[str, EnsembleSummary] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # meter -> why it was not trained
