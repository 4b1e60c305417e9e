"""What the network's outputs are trained towards."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from fit_tracking.network.geometry import BOX, EDGES, OBJECT_EDGES, RECENT_SCORE, SCORE, SIZE_ERROR, STRIDE

_BOX_WEIGHT = 3.0
_SCORE_WEIGHT = 0.25
"""Of a cell. About four are positive."""
_RECENT_WEIGHT = 0.6
"""Beside the score's."""
_OBJECT_WEIGHT = 0.3
"""Beside the box's."""
_MASK_WEIGHT = 0.004
"""Of a pixel of the mask."""
_SIZE_ERROR_WEIGHT = 0.05
_FAR = 1e3
"""Pixels. A box there stands for none."""


def loss(
    outputs: Tensor, masks: Tensor,
    targets: Tensor, present: Tensor, followed: Tensor, objects: Tensor, true_masks: Tensor,
) -> Tensor:  # fmt: skip
    """The mean over search crops. The last five arguments are a `Batch`'s."""
    corners = _corners(outputs, EDGES)
    box_loss, nearness, size_errors = _box_loss(corners, targets)
    total = box_loss + _OBJECT_WEIGHT * _box_loss(_corners(outputs, OBJECT_EDGES), objects)[0]
    present_targets = targets.where(present[:, None] > 0, torch.nan)
    total = total + _score_loss(outputs[..., SCORE], corners.detach(), present_targets)
    total = total + _RECENT_WEIGHT * _score_loss(outputs[..., RECENT_SCORE], corners.detach(), followed)
    log_errors = outputs[..., SIZE_ERROR : SIZE_ERROR + 2] - 2
    surprise = (size_errors.detach() * (-log_errors).exp() + log_errors).sum(3)
    total = total + _SIZE_ERROR_WEIGHT * (surprise * nearness).sum()
    known = ~true_masks[:, 0, 0].isnan()
    total = total + _MASK_WEIGHT * cross_entropy(masks[known], true_masks[known], reduction="sum")
    return total / len(outputs)


def best_overlap(outputs: Tensor, targets: Tensor, present: Tensor) -> float:
    """The mean IoU of the best-scoring cell's box, where there is a target."""
    present = present > 0
    overlaps = _overlaps(_corners(outputs[present], EDGES), targets[present])[0].flatten(1)
    return float(overlaps.gather(1, outputs[present][..., SCORE].flatten(1).argmax(1, keepdim=True)).mean())


def _box_loss(corners: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Cells near a box's centre learn it. Also gives each cell's share in that, and its errors in size."""
    boxes = boxes.nan_to_num(_FAR)
    nearness = ((0.55 - _distances(corners, boxes)) / 0.35).clamp(0, 1).square()
    nearness = nearness / nearness.sum((1, 2), keepdim=True).clamp(min=1)
    size_errors = ((corners[..., 2:] - corners[..., :2]).clamp(min=1) / boxes[:, None, None, 2:]).log().abs()
    return _BOX_WEIGHT * (nearness * (1 - _overlaps(corners, boxes)[1])).sum(), nearness, size_errors


def _score_loss(logits: Tensor, corners: Tensor, boxes: Tensor) -> Tensor:
    """Cells near a box's centre score their own box's IoU with it. Others score 0."""
    boxes = boxes.nan_to_num(_FAR)
    label = _overlaps(corners, boxes)[0] * ((0.45 - _distances(corners, boxes)) / 0.25).clamp(0, 1)
    return _SCORE_WEIGHT * cross_entropy(logits, label, reduction="sum")


def _distances(cells: Tensor, boxes: Tensor) -> Tensor:
    """From each cell to the box's centre, in about boxes."""
    sizes = boxes[:, None, None, 2:]
    offsets = _centres(cells) - boxes[:, None, None, :2] - sizes / 2
    distances: Tensor = (offsets / (sizes * BOX).sqrt()).norm(dim=3)
    return distances


def _centres(outputs: Tensor) -> Tensor:
    along = (torch.arange(outputs.shape[1]) + 0.5) * STRIDE
    return torch.stack(torch.meshgrid(along, along, indexing="xy"), dim=2)


def _corners(outputs: Tensor, edges: int) -> Tensor:
    outwards = torch.tensor([-1.0, -1.0, 1.0, 1.0]) * (BOX / 2)
    return _centres(outputs).repeat(1, 1, 2) + (1 + outputs[..., edges : edges + 4]) * outwards


def _overlaps(corners: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and the generalised IoU of Rezatofighi and others."""

    def area(sides: Tensor) -> Tensor:
        sides = sides.clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    low, high = corners[..., :2], corners[..., 2:]
    true_low = boxes[:, None, None, :2]
    true_high = true_low + boxes[:, None, None, 2:]
    shared = area(high.minimum(true_high) - low.maximum(true_low))
    union = area(high - low) + area(true_high - true_low) - shared
    hull = area(high.maximum(true_high) - low.minimum(true_low))
    return shared / union, shared / union - 1 + union / hull
