"""The GA-TCN and its rivals, composed from an encoder and a kind of attention.

Every layer is causal and of bounded reach, so one pass over a long sequence forecasts all of its steps.
Tensors are (sequence, step, channel).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

from loadvane_models.forecast.options import NetworkSettings

_SLOPE_UNIT = 0.1  # slopes are many, so each must learn slowly


def _delayed(states: Tensor, steps: int) -> Tensor:
    return functional.pad(states, (0, 0, steps, 0))[:, : states.shape[1]] if steps else states


class _Convolution(nn.Module):
    """A causal dilated convolution, as one matrix product: at these sizes it beats Conv1d on a CPU."""

    def __init__(self, settings: NetworkSettings, dilation: int) -> None:
        super().__init__()
        self.delays = [tap * dilation for tap in range(settings.kernel)]
        self.taps = weight_norm(nn.Linear(settings.kernel * settings.filters, settings.filters))
        self.norm = nn.BatchNorm1d(settings.filters) if settings.batch_norm else None
        self.dropout = settings.dropout

    def forward(self, states: Tensor) -> Tensor:
        states = self.taps(torch.cat([_delayed(states, delay) for delay in self.delays], dim=2))
        if self.norm:
            states = self.norm(states.mT).mT
        return functional.dropout(states.relu(), self.dropout, self.training)


class _Tcn(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(_Convolution(settings, dilation), _Convolution(settings, dilation))
            for dilation in settings.dilations
        )

    def forward(self, states: Tensor) -> Tensor:
        skipped = torch.zeros_like(states)
        for block in self.blocks:
            states = (states + block(states)).relu()
            skipped = skipped + states
        return skipped / len(self.blocks)


class _Lstm(nn.Module):
    """Starts afresh for each step's window, or a forecast would depend on where its block began."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.window = settings.window
        self.cell = nn.LSTM(settings.filters, settings.filters, batch_first=True)

    def forward(self, states: Tensor) -> Tensor:
        windows = functional.pad(states, (0, 0, self.window - 1, 0)).unfold(1, self.window, 1)
        encoded: Tensor = self.cell(windows.flatten(0, 1).mT)[0]
        return encoded[:, -1].reshape(states.shape)


class _Attention(nn.Module):
    """Global attention scores a state `s` from the current `h` as hᵀ Wa s; ordinary has no query."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.window = settings.window
        self.queried = settings.attention == "global"
        self.score = nn.Linear(settings.filters, settings.filters if self.queried else 1, bias=False)
        self.merge = nn.Linear(2 * settings.filters, settings.attention_units)

    def forward(self, states: Tensor) -> Tensor:
        keys = self.score(states).mT
        scores = states @ keys if self.queried else keys
        steps = torch.arange(states.shape[1])
        age = steps[:, None] - steps
        unseen = torch.where((age < 0) | (age >= self.window), -torch.inf, 0.0)
        context = (scores + unseen).softmax(dim=2) @ states
        return torch.tanh(self.merge(torch.cat([context, states], dim=2)))


class _Copy(nn.Module):
    def __init__(self, settings: NetworkSettings, channels: int, loads: int) -> None:
        super().__init__()
        self.embed = nn.Linear(channels, settings.filters)
        self.encoder = _Tcn(settings) if settings.encoder == "tcn" else _Lstm(settings)
        self.attention = None if settings.attention == "none" else _Attention(settings)
        top = settings.filters + (settings.attention_units if self.attention else 0)
        self.slopes = nn.Linear(top, channels * loads)
        nn.init.zeros_(self.slopes.weight)
        nn.init.zeros_(self.slopes.bias)
        self.head = nn.Linear(top, loads)
        self.channel_dropout = settings.channel_dropout

    def forward(self, channels: Tensor, last: int) -> tuple[Tensor, Tensor]:
        """The loads of the last steps, and the weight with which each channel went straight into each."""
        top = functional.dropout1d(channels.mT, self.channel_dropout, self.training).mT
        top = self.encoder(self.embed(top))
        if self.attention:
            top = torch.cat([self.attention(top), top], dim=2)
        top, channels = top[:, -last:], channels[:, -last:]
        # The state sets the slopes, so the last change can count at dawn and be noise at noon.
        weights = _SLOPE_UNIT * self.slopes(top).unflatten(2, (-1, channels.shape[2]))
        return self.head(top) + (weights * channels[:, :, None]).sum(dim=3), weights


class Network(nn.Module):
    """Takes all inputs and gives one output for each load. `widths` is each input's number of channels."""

    membership: Tensor
    in_use: Tensor

    def __init__(self, settings: NetworkSettings, widths: list[int], loads: int) -> None:
        super().__init__()
        self.register_buffer("membership", torch.eye(len(widths)).repeat_interleave(torch.tensor(widths), 0))
        # A dropped input is switched off, not removed, so that training can go on from the same weights.
        self.register_buffer("in_use", torch.ones(len(widths)))
        self.copies = nn.ModuleList(_Copy(settings, sum(widths), loads) for _ in range(settings.copies))

    def forward(self, channels: Tensor, last: int = 1) -> Tensor:
        """The loads of the last steps."""
        return self.by_copy(channels, last).mean(dim=0)

    def by_copy(self, channels: Tensor, last: int) -> Tensor:
        return torch.stack([copy(self._used(channels), last)[0] for copy in self.copies])

    def input_weights(self, channels: Tensor) -> Tensor:
        """(sequence, load, channel), at the last step."""
        return torch.stack([copy(self._used(channels), 1)[1][:, 0] for copy in self.copies]).mean(dim=0)

    def _used(self, channels: Tensor) -> Tensor:
        return channels * (self.membership @ self.in_use)
