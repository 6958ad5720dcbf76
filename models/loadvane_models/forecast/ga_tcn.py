"""GA-TCN: one network that forecasts all of a site's loads together."""

import copy
from functools import cached_property
from math import ceil

import numpy as np
import safetensors.torch
import torch
from msgspec import Struct
from torch import Tensor

from loadvane_models.forecast.features import Features, Scaler
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.network import Network
from loadvane_models.forecast.options import NetworkSettings
from loadvane_models.forecast.summary import CALENDAR
from loadvane_models.forecast.windows import Floats

_SUPERVISED = 32  # steps of each training sequence that count; the ones before them are context
_SEQUENCES = {"default": 16, "published": 2}  # to a batch: 2 x 32 is the published 64 targets
_EPOCH_ROWS = 8760  # a default epoch draws at most this many, so that finer steps cost no more
_PATIENCE = 10
_BLOCK = 512  # attention is quadratic in the length of a pass


class Wiring(Struct, frozen=True):
    """What a network is connected to. It can go on learning only while this stays the same."""

    settings: NetworkSettings
    meters: tuple[str, ...]
    inputs: tuple[str, ...]
    periods: tuple[str, ...]

    @property
    def sources(self) -> list[str]:
        return [*self.meters, *self.inputs, CALENDAR]

    def channels(self, features: Features) -> list[Floats]:
        """A table for each source."""
        return [
            *map(features.load, self.meters),
            *map(features.input, self.inputs),
            features.dates(self.periods, one_hot=True),
        ]


class GaTcn(Struct, frozen=True, dict=True):
    wiring: Wiring
    scaler: Scaler
    widths: list[int]
    typical: list[float]
    weights: bytes  # safetensors

    def network(self) -> Network:
        # Loading draws no random numbers, or a training would depend on what its process had loaded before.
        with torch.random.fork_rng(devices=[]):
            network = Network(self.wiring.settings, self.widths, len(self.wiring.meters))
        network.load_state_dict(safetensors.torch.load(self.weights))
        return network

    def predict(self, features: Features, start: int) -> dict[str, Floats]:
        """Each meter's forecasts of rows `start` on."""
        channels = torch.from_numpy(self.scaler.apply(np.hstack(self.wiring.channels(features))))
        changes = _run(self._exact, channels, start, len(features), self.wiring.settings.context)
        return {
            meter: features.level(meter, changes[:, load], self.typical[load])
            for load, meter in enumerate(self.wiring.meters)
        }

    @cached_property
    def _exact(self) -> Network:
        # In single precision, a forecast near zero would vary with the size of its block.
        return self.network().double()


def _run(network: Network, channels: Tensor, start: int, end: int, context: int) -> Floats:
    network.eval()
    blocks = []
    with torch.no_grad():
        for first in range(start, end, _BLOCK):
            until = min(first + _BLOCK, end)
            blocks.append(network(channels[None, max(first - context, 0) : until], until - first)[0])
    return torch.cat(blocks).numpy()


class Learner:
    """A network in training, with its lessons. It starts from `previous` if given, else at random."""

    def __init__(self, wiring: Wiring, lessons: Lessons, previous: GaTcn | None, seed: int) -> None:
        torch.manual_seed(seed)
        self.wiring, self.lessons = wiring, lessons
        self.random = np.random.default_rng(seed)
        tables = wiring.channels(lessons.features)
        table = np.hstack(tables)
        self._widths = [part.shape[1] for part in tables]
        self._scaler = Scaler.of(table[: lessons.validation])
        if previous:
            self._scaler = previous.scaler.extended_by(self._scaler)
        self.channels = torch.from_numpy(self._scaler.apply(table)).float()
        changes, weights = zip(*map(lessons.changes, wiring.meters), strict=True)
        self._changes = torch.from_numpy(np.column_stack(changes)).float()
        self._weights = np.column_stack(weights)
        settings = wiring.settings
        self.network = previous.network() if previous else Network(settings, self._widths, len(changes))

    def use(self, inputs: list[str]) -> None:
        """Switch off every input but these. The loads and the calendar always stay."""
        off = set(self.wiring.inputs) - set(inputs)
        self.network.in_use.copy_(torch.tensor([source not in off for source in self.wiring.sources]))

    def fit(self, end: int, effort: float) -> None:
        """Learn from the rows before `end`, for `effort` times the epochs that the settings give."""
        settings = self.wiring.settings
        epochs = ceil(settings.epochs * effort)
        if not self._weights[:end].any():
            return
        if settings.preset == "published":
            self._fit_until_no_better(min(end, self.lessons.validation), epochs)
        else:
            self._fit_one_cycle(end, epochs, settings.learning_rate * min(1.0, effort**0.5))

    def validation_forecasts(self) -> dict[str, Floats]:
        lessons = self.lessons
        context = self.wiring.settings.context
        changes = _run(self.network, self.channels, lessons.validation, len(self.channels), context)
        return {
            meter: lessons.features.level(meter, changes[:, load], lessons.typical(meter))[
                : lessons.trial - lessons.validation
            ]
            for load, meter in enumerate(self.wiring.meters)
        }

    def windows(self, count: int) -> Tensor:
        """Random training rows, each at the end of the rows that its forecast reads."""
        return self.channels[self._draw(self.lessons.validation, count, self.wiring.settings.context + 1)]

    def finished(self) -> GaTcn:
        typical = [self.lessons.typical(meter) for meter in self.wiring.meters]
        weights = safetensors.torch.save(self.network.state_dict())
        return GaTcn(self.wiring, self._scaler, self._widths, typical, weights)

    def _draw(self, end: int, count: int, length: int) -> np.ndarray:
        """Runs of rows, drawn as often as their last row matters."""
        odds = self._weights[:end].sum(axis=1) + 1e-9
        last = self.random.choice(end, count, p=odds / odds.sum())
        return np.asarray(np.maximum(last[:, None] + np.arange(1 - length, 1), 0))

    def _descend(self, optimizer: torch.optim.Optimizer, end: int, rates: Floats) -> None:
        """One batch at each learning rate."""
        settings = self.wiring.settings
        sequences, length = _SEQUENCES[settings.preset], settings.context + _SUPERVISED
        batches = self._draw(end, len(rates) * sequences, length).reshape(len(rates), sequences, length)
        counted = torch.from_numpy(self._weights > 0)
        self.network.train()
        for rate, rows in zip(rates, torch.from_numpy(batches), strict=True):
            optimizer.param_groups[0]["lr"] = float(rate)
            targets = rows[:, -_SUPERVISED:]
            miss = self.network.by_copy(self.channels[rows], _SUPERVISED) - self._changes[targets]
            loss = miss.square() if settings.preset == "published" else miss.abs()
            optimizer.zero_grad()
            torch.autograd.backward((loss * counted[targets]).mean())
            optimizer.step()

    def _batches_per_epoch(self, rows: int) -> int:
        return ceil(rows / (_SEQUENCES[self.wiring.settings.preset] * _SUPERVISED))

    def _fit_one_cycle(self, end: int, epochs: int, peak: float) -> None:
        rows = min(int(self._weights[:end].any(axis=1).sum()), _EPOCH_ROWS)
        batches = epochs * self._batches_per_epoch(max(rows, _EPOCH_ROWS // 4))
        progress = (np.arange(batches) + 0.5) / batches
        optimizer = torch.optim.AdamW(self.network.parameters(), weight_decay=1.0, fused=True)
        self._descend(optimizer, end, peak * np.minimum(progress / 0.1, (1 - progress) / 0.9))

    def _fit_until_no_better(self, end: int, epochs: int) -> None:
        settings, lessons = self.wiring.settings, self.lessons
        optimizer = torch.optim.Adam(self.network.parameters(), fused=True)
        judged = slice(lessons.validation, lessons.trial)
        best_loss, best_epoch, best_state = np.inf, 0, {}
        for epoch in range(epochs):
            self._descend(optimizer, end, np.full(self._batches_per_epoch(end), settings.learning_rate))
            changes = _run(self.network, self.channels, judged.start, judged.stop, settings.context)
            loss = np.mean((changes - self._changes[judged].numpy()) ** 2 * (self._weights[judged] > 0))
            if loss < best_loss:
                best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(self.network.state_dict())
            elif epoch - best_epoch >= _PATIENCE:
                break
        self.network.load_state_dict(best_state)
