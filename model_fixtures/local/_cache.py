"""The keys and values of a batch whose rows come and go.

transformers' dynamic cache copies itself to add a token, and its static one cannot add a row.
"""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache, DynamicLayer

States = list[torch.Tensor]
"""The list holds each layer's keys, then its values, shaped (rows, heads, tokens, head size)."""

_SPARE_COLUMNS = 64


def states_of(cache: Any) -> States:
    return [states for layer in cache.layers for states in (layer.keys, layer.values)]


def cache_of(states: States, layer_type: type[DynamicLayer] = DynamicLayer) -> DynamicCache:
    """Make a cache over these very tensors. Sliding windows are left to the attention mask."""
    cache = DynamicCache()
    for keys, values in zip(states[::2], states[1::2], strict=True):
        layer = layer_type()
        layer.lazy_initialization(keys, values)
        layer.keys, layer.values = keys, values
        cache.layers.append(layer)
    return cache


class _InPlaceLayer(DynamicLayer):  # type: ignore[no-untyped-call]
    """The layer holds a view of a longer tensor, and takes a token by widening the view."""

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        self.keys = _widened(self.keys, key_states)
        self.values = _widened(self.values, value_states)
        return self.keys, self.values


def _widened(view: Any, column: torch.Tensor) -> torch.Tensor:
    rows, heads, width, size = view.shape
    wider: torch.Tensor = view.as_strided((rows, heads, width + 1, size), view.stride())
    wider[:, :, width:] = column
    return wider


class RowCache:
    """Rows end in the same column and have no gaps, which is all that left padding asks of a
    model. So sliding windows and ALiBi, which count columns, see the true distances."""

    def __init__(self, like: States) -> None:
        self._buffers = [s.new_zeros(0, s.shape[1], 0, s.shape[3]) for s in like]
        self._end = 0
        self.lengths: list[int] = []

    @property
    def _width(self) -> int:
        return max(self.lengths, default=0)

    def reserve(self, rows: int, width: int) -> None:
        """Make room for this many more rows, none longer than `width`."""
        rows += len(self.lengths)
        if rows > self._buffers[0].shape[0] or width > self._end:
            self._reallocate(rows, max(width, self._width))

    def append(self, states: States, lengths: Sequence[int]) -> None:
        """Add reserved rows, from states that are padded on the right."""
        first = len(self.lengths)
        for buffer, new in zip(self._buffers, states, strict=True):
            # Masking does not hide a NaN that an earlier row left behind.
            buffer[first : first + len(lengths), :, : self._end] = 0
            for i, length in enumerate(lengths):
                buffer[first + i, :, self._end - length : self._end] = new[i, :, :length]
        self.lengths += lengths

    def remove(self, index: int) -> None:
        """The last row takes its place, so that only one is copied."""
        last = len(self.lengths) - 1
        if index != last:
            for buffer in self._buffers:
                buffer[index] = buffer[last]
        self.lengths[index] = self.lengths[last]
        self.lengths.pop()

    def step(self, device: torch.device) -> dict[str, Any]:
        """Return the model's arguments for one more token in each row."""
        rows, width = len(self.lengths), self._width
        if self._end == self._buffers[0].shape[2]:
            self._reallocate(rows, width)
        views = [buffer[:rows, :, self._end - width : self._end] for buffer in self._buffers]
        positions = torch.tensor(self.lengths, device=device)[:, None]
        self._end += 1
        self.lengths = [length + 1 for length in self.lengths]
        return {
            "cache": cache_of(views, _InPlaceLayer),
            "position_ids": positions,
            "attention_mask": (torch.arange(width + 1, device=device) >= width - positions).long(),
        }

    def _reallocate(self, rows: int, end: int) -> None:
        used, width = len(self.lengths), self._width
        columns = end + max(_SPARE_COLUMNS, end // 8)
        # One buffer at a time, so that the cache is never in memory twice.
        for i, old in enumerate(self._buffers):
            new = old.new_zeros(rows, old.shape[1], columns, old.shape[3])
            new[:used, :, end - width : end] = old[:used, :, self._end - width : self._end]
            self._buffers[i] = new
        self._end = end
