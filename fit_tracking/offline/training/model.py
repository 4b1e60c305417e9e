"""The network in PyTorch, for training. `fit_tracking.network` runs the same layers when tracking."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from fit_tracking.network.geometry import HEADS, KEY, OUTPUTS, RECENT_SCORE, SCORE, STRIDE, TEMPLATE, UNIT
from fit_tracking.network.inputs import PLANES
from fit_tracking.offline.training.pairs import MASK_STRIDE

_FINE, _WIDTH, _COARSE = 32, 64, 96
"""Channels at strides 4, 8 and 16."""
_WIDE, _COARSE_WIDE = 128, 256
"""Channels inside the pairs of 1×1 convolutions."""
_TOKENS = (TEMPLATE // STRIDE) ** 2


def _convolution(inputs: int, outputs: int, side: int = 3, stride: int = 1, gain: float = 1.4) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, side, stride, padding=int(side > 1))
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer


class Model(nn.Module):
    """A shared trunk, attention from each search cell to the template's cells, and a head on the result."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _convolution(PLANES, _FINE, 6, 4)
        self.fine = _convolution(_FINE, _FINE, gain=0.7)
        self.down = _convolution(_FINE, _WIDTH, stride=2)
        self.trunk = _convolution(_WIDTH, _WIDTH, gain=0.7)
        self.embed = _convolution(_WIDTH, HEADS * KEY, 1)
        self.values = _convolution(_WIDTH, HEADS * _WIDTH, 1, gain=0.5)
        self.gate = _convolution(_WIDTH, _WIDTH, 1, gain=0.1)
        self.places = nn.Parameter(0.5 * torch.randn(HEADS, _TOKENS, _WIDTH))
        self.place_bias = nn.Parameter(torch.zeros(HEADS, 1, _TOKENS))
        self.log_sharpness = nn.Parameter(torch.full((HEADS, 1, 1), 2.3))
        self.strength = nn.Parameter(0.5 * torch.randn(HEADS, 1, _WIDTH))
        self.widen = _convolution(_WIDTH, _WIDE, 1)
        self.narrow = _convolution(_WIDE, _WIDTH, 1, gain=0.1)
        self.mix = _convolution(_WIDTH, _WIDTH, gain=1.0)
        self.coarse_down = _convolution(_WIDTH, _COARSE, stride=2)
        self.coarse = _convolution(_COARSE, _COARSE, gain=0.7)
        self.coarse_widen = _convolution(_COARSE, _COARSE_WIDE, 1)
        self.coarse_narrow = _convolution(_COARSE_WIDE, _COARSE, 1, gain=0.1)
        self.coarse_up = _convolution(_COARSE, _WIDTH, 1, gain=0.5)
        self.head = _convolution(_WIDTH, _WIDTH, gain=0.7)
        self.out = _convolution(_WIDTH, OUTPUTS, 1, gain=0.02)
        self.mask_out = _convolution(_WIDTH, (STRIDE // MASK_STRIDE) ** 2, 1, gain=0.02)
        self.out.get_parameter("bias").data[[SCORE, RECENT_SCORE]] = -3.0
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, templates: Tensor, searches: Tensor) -> tuple[Tensor, Tensor]:
        """From [crop, y, x, plane] to [crop, row, column, output], and masks' logits as [crop, y, x].

        Templates are [target, first or recent, y, x, plane]. Each target has an equal run of the searches.
        """
        views = self._features(templates.flatten(0, 1))
        x = self._compare(views, len(templates), self._features(searches))
        x = self.narrow(self.widen(x).relu_()).add_(x)
        x = self.mix(x).relu_()
        coarse = self.coarse_down(x).relu_()
        coarse = self.coarse(coarse).add_(coarse).relu_()
        coarse = self.coarse_narrow(self.coarse_widen(coarse).relu_()).add_(coarse).relu_()
        x = (x + functional.interpolate(self.coarse_up(coarse), scale_factor=2)).relu_()
        x = self.head(x).add_(x).relu_()
        masks = functional.pixel_shuffle(self.mask_out(x), STRIDE // MASK_STRIDE)
        return self.out(x).permute(0, 2, 3, 1), masks[:, 0]

    def _features(self, crops: Tensor) -> Tensor:
        x = self.stem(crops.permute(0, 3, 1, 2) / UNIT).relu_()
        x = self.fine(x).add_(x).relu_()
        x = self.down(x).relu_()
        features: Tensor = self.trunk(x).add_(x).relu_()
        return features

    def _compare(self, views: Tensor, count: int, search: Tensor) -> Tensor:
        """Add to each cell what its likest template cells hold, where they lie, and how alike they are."""
        crops, _, rows, columns = search.shape

        def by_head(maps: Tensor) -> Tensor:
            return maps.permute(0, 2, 3, 1).reshape(count, -1, HEADS, maps.shape[1] // HEADS).transpose(1, 2)

        def of_own_view(maps: Tensor) -> Tensor:
            cells = by_head(maps)
            return torch.cat([cells[:, :-1, :_TOKENS], cells[:, -1:, -_TOKENS:]], dim=1)

        def directions(vectors: Tensor) -> Tensor:
            return vectors * (vectors.square().sum(3, keepdim=True) + 1e-4).rsqrt()

        sharpness = self.log_sharpness.exp()
        keys = directions(of_own_view(self.embed(views))) * sharpness
        logits = directions(by_head(self.embed(search))) @ keys.transpose(2, 3) + self.place_bias
        shares = logits.softmax(3)
        strength = (shares * logits).sum(3, keepdim=True) / sharpness
        found = (shares @ (of_own_view(self.values(views)) + self.places) + strength * self.strength).sum(1)
        first = views[:: len(views) // count]
        gate = 1 + self.gate(first[:, :, 2:6, 2:6].mean((2, 3), keepdim=True)).tanh()
        gated = search.permute(0, 2, 3, 1).reshape(count, -1, _WIDTH) * gate.reshape(count, 1, _WIDTH)
        return (gated + found).reshape(crops, rows, columns, _WIDTH).permute(0, 3, 1, 2)
