"""MOTChallenge's folders, as one sequence a person."""

from __future__ import annotations

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fit_tracking.box import MIN_SIDE_IN_VIEW, Box
from fit_tracking.frames.files import IMAGE_SUFFIXES, files_in, image_folder, read_image
from fit_tracking.offline.scoring.labels import Boxes, Flags, parse_number, read_rows
from fit_tracking.offline.scoring.sequence import Sequence

MOT_LABELS = Path("gt", "gt.txt")
_LEAST_VISIBLE_AT_START = 0.75
_COLUMNS_WITH_VISIBILITY = 9
"""From MOT16 on. MOT15 has ten, which end with a position in the world."""


@dataclasses.dataclass
class _Person(Sequence):
    boxes: Boxes = dataclasses.field(kw_only=True, compare=False, repr=False)
    gone: Flags = dataclasses.field(kw_only=True, compare=False, repr=False)

    def _read(self) -> tuple[Boxes, Flags]:
        return self.boxes, self.gone


def people(folder: Path) -> Iterator[Sequence]:
    """Each from the first frame that shows most of them to the video's end, and absent once they leave."""
    labels, pictures = folder / MOT_LABELS, image_folder(folder)
    if not (files := files_in(pictures, IMAGE_SUFFIXES)):
        raise ValueError(f"{folder} has {MOT_LABELS}, but no images in img1/")
    view = Box(0, 0, *read_image(files[0]).shape[1::-1])
    tracks: dict[int, dict[int, tuple[Box | None, float]]] = defaultdict(dict)
    for frame, id, x, y, w, h, counts, visible in read_rows(labels, _row):
        if frame > len(files):
            raise ValueError(f"{labels} labels frame {frame:.0f}, but {pictures} has {len(files)} frames")
        if int(frame) - 1 in tracks[int(id)]:
            raise ValueError(f"{labels} labels id {id:.0f} twice in frame {frame:.0f}")
        box = Box(x - 1, y - 1, w, h)
        visible = min(visible, box.intersection(view).area / box.area) if min(w, h) > 0 else 0
        tracks[int(id)][int(frame) - 1] = box if counts else None, visible

    for number, track in tracks.items():
        boxes, gone = np.full((len(files), 4), np.nan), np.arange(len(files)) > max(track)
        clear = np.zeros(len(files), bool)
        for index, (label, visible) in track.items():
            gone[index] = not visible
            if label and visible:
                boxes[index] = label
                clear[index] = visible >= _LEAST_VISIBLE_AT_START and min(label[2:]) >= MIN_SIDE_IN_VIEW
        start = int(clear.argmax())
        if clear.any() and not np.isnan(boxes[start + 1 :]).all():
            name, part = f"{folder.name}.{number}", slice(start, None)
            yield _Person(name, labels, True, pictures, part, boxes=boxes[part], gone=gone[part])


def _row(fields: list[str], header: list[str]) -> list[float]:
    """Frame, id, x, y, w, h, whether the row counts, and the share that is not hidden."""
    if len(header) == len(fields) and not "".join(header[4:5]).lower().endswith(("w", "width")):
        raise ValueError(f"the columns are headed {', '.join(header)}, but must begin frame, id, x, y, w, h")
    values = [parse_number(field) for field in fields]
    if not 6 <= len(values) <= 10 or not all(map(math.isfinite, values[:7])):
        raise ValueError("expected the numbers frame,id,x,y,w,h and at most four more")
    if values[0] < 1 or values[1] < 0 or values[0] % 1 or values[1] % 1:
        raise ValueError("frames count from 1 and ids from 0, in whole numbers")
    has_visibility = len(values) == _COLUMNS_WITH_VISIBILITY and values[-1] >= 0
    return [*(values + [1.0])[:7], values[-1] if has_visibility else 1.0]
