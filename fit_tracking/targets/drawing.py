"""Targets drawn on their frame."""

from __future__ import annotations

from collections.abc import Sequence

import cv2

from fit_tracking.frames.frame import Frame, Pixels
from fit_tracking.targets.target import Sighting

_FOUND, _LOST, _TEXT, _SHADOW = (80, 230, 60), (60, 60, 240), (255, 255, 255), (30, 30, 30)
_LONGEST_NAME = 24


def draw(frame: Frame, sightings: Sequence[Sighting], theta: float) -> Pixels:
    picture, size = frame.bgr(), max(frame.height / 480, 0.7)
    for id, class_id, result, *_ in sightings:
        box, found, score = result.box, result.found, result.score
        left, top, right, bottom = map(round, (box.x, box.y, box.x + box.w, box.y + box.h))
        colour = _FOUND if found else _LOST
        cv2.rectangle(picture, (left, top), (right, bottom), colour, round((1 + found) * size))
        words = id[:_LONGEST_NAME], class_id[:_LONGEST_NAME], f"{score:.2f}" if found else result.state
        _label(picture, " ".join(filter(None, words)), left, top, colour, size)
    caption = f"theta {theta:.3g}"
    if sightings:
        caption += (
            f"  features {sum(each.result.feature_fraction for each in sightings) / len(sightings):.0%}"
        )
    _label(picture, caption, 0, 0, _TEXT, size)
    return picture


def _label(picture: Pixels, text: str, left: int, bottom: int, colour: tuple[int, ...], size: float) -> None:
    font, scale, pad = cv2.FONT_HERSHEY_SIMPLEX, 0.5 * size, round(4 * size)
    (width, height), _ = cv2.getTextSize(text, font, scale, round(size))
    width, height = width + 2 * pad, height + 2 * pad
    left, bottom = max(min(left, picture.shape[1] - width), 0), max(bottom, height)
    cv2.rectangle(picture, (left, bottom - height), (left + width, bottom), _SHADOW, cv2.FILLED)
    cv2.putText(picture, text, (left + pad, bottom - pad), font, scale, colour, round(size), cv2.LINE_AA)
