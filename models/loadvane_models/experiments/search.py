"""Which settings to try next. A search is told validation losses, and never sees the test part."""

import random
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any, Protocol

from loadvane_models.experiments.grids import ATTENTION_SIZES, REGRESSOR_AXES, TCN_AXES, Axes, Choice, grid
from loadvane_models.forecast.options import Clustering, Regressor

_GRID_SHARE = 0.7  # of the time; the rest is for the attention size
_MOST_REPEATS = 50
_CLUSTERINGS: tuple[Clustering, ...] = ("kmeans", "kmedians", "hierarchical")


class Search(Protocol):
    def propose(self, elapsed: float) -> Choice | None:
        """None if nothing is left to try. `elapsed` is the share of the time that has gone."""

    def tell(self, choice: Choice, loss: float) -> None: ...


def published_search(member: str, fixed: Mapping[str, Any]) -> Search:
    """`fixed` are the member's settings that may not be varied."""
    if member == "ga_tcn":
        # The smallest first, because one of the largest could take the whole budget.
        choices = sorted(grid(_free(TCN_AXES, fixed)), key=_size)
        return _GridSearch(choices, grid(_free({"attention_units": ATTENTION_SIZES}, fixed)))
    # The regressors take turns, and their grids are shuffled, so that a short search is a fair sample.
    grids = [grid({"regressor": [kind], **axes}) for kind, axes in _regressors(fixed).items()]
    turns = zip_longest(*(random.Random(0).sample(choices, len(choices)) for choices in grids))
    return _GridSearch([choice for turn in turns for choice in turn if choice], [])


def optuna_search(member: str, fixed: Mapping[str, Any]) -> Search:
    if member == "ga_tcn":
        return _OptunaSearch(_free({**TCN_AXES, "attention_units": ATTENTION_SIZES}, fixed), {})
    regressors = _regressors(fixed)
    return _OptunaSearch(
        {"regressor": list(regressors), **_free({"clustering": _CLUSTERINGS}, fixed)}, regressors
    )


def _free(axes: Axes, fixed: Mapping[str, Any]) -> Axes:
    return {name: values for name, values in axes.items() if name not in fixed}


def _regressors(fixed: Mapping[str, Any]) -> dict[Regressor, Axes]:
    return {
        kind: _free(axes, fixed)
        for kind, axes in REGRESSOR_AXES.items()
        if fixed.get("regressor", kind) == kind
    }


def _size(choice: Choice) -> int:
    return int(choice.get("filters", 1) * choice.get("kernel", 1) * sum(choice.get("dilations", [1])))


class _GridSearch:
    """The `choices` in order, and then each of `alone` on top of the best of them."""

    def __init__(self, choices: list[Choice], alone: list[Choice]) -> None:
        self._waiting, self._alone = choices, alone
        self._best: tuple[float, Choice] = (float("inf"), {})

    def propose(self, elapsed: float) -> Choice | None:
        if self._alone and (elapsed >= _GRID_SHARE or not self._waiting):
            return self._best[1] | self._alone.pop(0)
        return self._waiting.pop(0) if self._waiting else None

    def tell(self, choice: Choice, loss: float) -> None:
        if loss < self._best[0]:
            self._best = loss, choice


class _OptunaSearch:
    """Optuna's TPE over the same values, by their positions, so that it knows which are neighbours."""

    def __init__(self, axes: Axes, by_regressor: Mapping[Regressor, Axes]) -> None:
        import optuna  # an optional extra

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
        self._axes, self._by_regressor = axes, by_regressor
        self._trials: dict[str, optuna.Trial] = {}
        self._losses: dict[str, float] = {}

    def propose(self, elapsed: float) -> Choice | None:
        for _ in range(_MOST_REPEATS):
            trial = self._study.ask()
            choice = _suggest(trial, self._axes)
            if self._by_regressor:
                choice |= _suggest(trial, self._by_regressor[choice["regressor"]])
            if self._trials.setdefault(repr(choice), trial) is trial:
                return choice
            if repr(choice) in self._losses:
                self._study.tell(trial, self._losses[repr(choice)])
        return None

    def tell(self, choice: Choice, loss: float) -> None:
        if repr(choice) in self._trials:
            self._study.tell(self._trials[repr(choice)], loss, skip_if_finished=True)
            self._losses[repr(choice)] = loss


def _suggest(trial: Any, axes: Axes) -> Choice:
    return {
        name: trial.suggest_categorical(name, values)
        if isinstance(values[0], str)
        else values[trial.suggest_int(name, 0, len(values) - 1)]
        for name, values in axes.items()
    }
