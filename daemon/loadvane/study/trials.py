"""One forecaster's side of `tune`: what to try, how each try did, and what the verdict is."""

from collections.abc import Mapping
from math import inf, isfinite
from statistics import fmean
from typing import Any, NamedTuple

from loadvane.config.models import Models
from loadvane.study.bench import Timed
from loadvane_models.experiments.ensembles import EnsembleRun
from loadvane_models.experiments.grids import Choice
from loadvane_models.experiments.networks import NetworkRun
from loadvane_models.experiments.piece import Piece
from loadvane_models.experiments.results import Scores, validation_loss
from loadvane_models.experiments.search import Search

# New seeds, or a lucky training that won the search would pass for good settings.
JUDGING_SEEDS = (1, 2, 3)
WORTHWHILE = 0.02


class Verdict(NamedTuple):
    tried: int
    judged: bool  # False if time ran out
    choice: Choice  # the best of the finalists, if there was one
    gain: float = 0.0  # the share by which it cut the defaults' error on the test part

    @property
    def is_kept(self) -> bool:
        return self.judged and self.gain >= WORTHWHILE


class Trials:
    """The empty choice is the defaults, with whatever the settings file says."""

    def __init__(self, member: str, models: Models, search: Search, earlier: Choice | None) -> None:
        self._member, self._models, self._search = member, models, search
        self._preset = {"preset": getattr(models, member).preset}
        self._earlier = earlier if earlier and self.piece(earlier) != self.piece({}) else None
        self._choices: dict[Piece[Scores], Choice] = {}
        self._losses: dict[Piece[Scores], float] = {}
        self._seconds: dict[Piece[Scores], float] = {}

    @property
    def spent(self) -> float:
        return sum(self._seconds.values())

    @property
    def running(self) -> int:
        return len(self._choices) - len(self._losses)

    def piece(self, choice: Choice, seed: int = 0) -> Piece[Scores]:
        options = self._models.options_with({self._member: choice})
        if self._member == "ga_tcn":
            return NetworkRun(options.ga_tcn, seed)
        return EnsembleRun(options.ensemble, seed)

    def next_piece(self, elapsed: float) -> Piece[Scores] | None:
        choice = self._search.propose(elapsed) if self._choices else {}
        while choice is not None:
            piece = self.piece(self._preset | choice)
            if piece not in self._choices:
                self._choices[piece] = choice
                return piece
            self._search.tell(choice, self._losses.get(piece, inf))
            choice = self._search.propose(elapsed)
        return None

    def record(self, piece: Piece[Scores], timed: Timed) -> None:
        loss = validation_loss([timed.outcome])
        self._losses[piece], self._seconds[piece] = loss if isfinite(loss) else inf, timed.seconds
        self._search.tell(self._choices[piece], self._losses[piece])

    def finalists(self, longest: float) -> list[Choice]:
        """The search's best among those that train in `longest` seconds, and what was tuned before."""
        default = self.piece({})
        quick = [piece for piece, seconds in self._seconds.items() if seconds <= longest]
        best = min(quick, key=self._losses.__getitem__, default=default)
        found = [] if best == default else [self._preset | self._choices[best]]
        return found + ([self._earlier] if self._earlier else [])

    def judging(self, finalists: list[Choice]) -> list[Piece[Scores]]:
        return [
            self.piece(choice, seed) for choice in ({}, *finalists) for seed in JUDGING_SEEDS if finalists
        ]

    def verdict(self, finalists: list[Choice], done: Mapping[Piece[Any], Scores]) -> Verdict:
        tried = len(self._losses)
        is_searched = tried > 1 or (tried == 1 and not self.running)
        # The defaults may be left without a finalist only because all that beat them train too slowly.
        has_finalists = bool(finalists or not self.finalists(inf))
        if not (is_searched and has_finalists) or not all(piece in done for piece in self.judging(finalists)):
            return Verdict(tried, False, {})

        def errors(choice: Choice) -> list[float]:
            runs = [done[self.piece(choice, seed)] for seed in JUDGING_SEEDS]
            return [fmean(run[load].test.mae for run in runs) for load in runs[0]]

        def gain(choice: Choice) -> float:
            pairs = zip(errors(choice), errors({}), strict=True)
            return fmean((old - new) / (max(old, new) or 1) for new, old in pairs)

        best = max(finalists, key=gain, default=None)
        return Verdict(tried, True, best, gain(best)) if best else Verdict(tried, True, {})
