"""What the network's outputs are trained towards."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from fit_tracking.network.geometry import BOX, EDGES, OBJECT_EDGES, OBJECT_SCORE, SCORE, SIZE_ERROR, STRIDE

_BOX_WEIGHT = 3.0
_SCORE_WEIGHT = 0.25
"""Of a cell. About four are positive."""
_OBJECT_WEIGHT = 0.2
_MASK_WEIGHT = 0.004
"""Of a pixel of the mask."""
_SIZE_ERROR_WEIGHT = 0.05


def loss(
    outputs: Tensor, masks: Tensor, targets: Tensor, present: Tensor, objects: Tensor, true_masks: Tensor
) -> Tensor:
    """The mean over search crops. The last four arguments are a `Batch`'s."""
    total, nearness, size_errors = _detection_loss(outputs, SCORE, EDGES, targets, present[:, None, None])
    total = total + _OBJECT_WEIGHT * _detection_loss(outputs, OBJECT_SCORE, OBJECT_EDGES, objects, 1.0)[0]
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


def _detection_loss(
    outputs: Tensor, score: int, edges: int, boxes: Tensor, wanted: Tensor | float
) -> tuple[Tensor, Tensor, Tensor]:
    """Cells near a box's centre learn it and, if it is wanted, score their IoU with it. Others score 0."""
    boxes = boxes.nan_to_num(1e3)
    corners, sizes = _corners(outputs, edges), boxes[:, None, None, 2:]
    offsets = (_centres(outputs) - boxes[:, None, None, :2] - sizes / 2).abs()
    distance = (offsets / (sizes * BOX).sqrt()).norm(dim=3)
    nearness = ((0.55 - distance) / 0.35).clamp(0, 1).square()
    nearness = nearness / nearness.sum((1, 2), keepdim=True).clamp(min=1)
    overlap, generalised = _overlaps(corners, boxes)
    label = wanted * overlap.detach() * ((0.45 - distance) / 0.25).clamp(0, 1)
    total = _BOX_WEIGHT * (nearness * (1 - generalised)).sum()
    total = total + _SCORE_WEIGHT * cross_entropy(outputs[..., score], label, reduction="sum")
    size_errors = ((corners[..., 2:] - corners[..., :2]).clamp(min=1) / sizes).log().abs()
    return total, nearness, size_errors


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
