"""Identities in a crowd, with the labels as a late and faulty detector, beside ByteTrack on the same boxes.

python benchmarks/crowds.py FOLDER_OF_MOTCHALLENGE_VIDEOS [SEED...]

ByteTrack's rows need `pip install trackers`. Every frame is scored on what was known when it came.
"""

from __future__ import annotations

import importlib.util
import itertools
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fit_tracking import Box
from fit_tracking.frames.files import IMAGE_SUFFIXES, files_in, image_folder, read_image
from fit_tracking.frames.frame import Frame, Pixels
from fit_tracking.offline.scoring.crowds import MOT_LABELS
from fit_tracking.offline.tables import print_table
from fit_tracking.targets.assignment import assign, ious
from fit_tracking.targets.handoff import Detection
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.pipeline import Pipeline

DETECTOR_RATE, DELAY, MISSED, JITTER, FALSE_BOXES = 10, 0.15, 0.2, 0.05, 0.2
PAN_ROOM = (0.2, 0.06)  # The shares of the width and height over which the window moves.
BYTETRACK_COASTING = 0.25  # Seconds for which an unmatched track is still shown. It scores best so.
Boxes = dict[Hashable, Box]


class Message(NamedTuple):
    index: int
    """Of the frame that the detector saw."""
    boxes: list[Box]


class Video:
    """If it `pans`, only a window of the picture is seen, which swings from side to side and shakes."""

    def __init__(self, folder: Path, pans: bool) -> None:
        self.name, self.files = folder.name, files_in(image_folder(folder), IMAGE_SUFFIXES)
        self.rate = 25 if self.name.startswith("TUD") else 30
        size = np.array(read_image(self.files[0]).shape[1::-1])
        room = (size * PAN_ROOM * pans).astype(int)
        self.width, self.height = (size - room).tolist()
        angles = 2 * np.pi * np.arange(len(self.files))[:, None] / self.rate
        swing = 0.4 * np.sin(angles * (0.5, 0.8)) + 0.1 * np.sin(angles * (1.7, 2.3))
        self._corners = (room * (0.5 + swing)).astype(int).tolist()
        self.truth: list[Boxes] = [{} for _ in self.files]
        for frame, id, x, y, w, h, counts, *_ in np.loadtxt(folder / MOT_LABELS, delimiter=",").tolist():
            left, top = self._corners[int(frame) - 1]
            box = Box(x - 1 - left, y - 1 - top, w, h)
            if counts and (not pans or 0 < box.center[0] < self.width):
                self.truth[int(frame) - 1][id] = box

    def images(self) -> Iterator[Pixels]:
        return map(read_image, self.files)

    def frames(self) -> Iterator[Frame]:
        for image, (left, top) in zip(self.images(), self._corners, strict=True):
            yield Frame(image[top : top + self.height, left : left + self.width])

    def stamp(self, index: int) -> int:
        return SECOND + index * SECOND // self.rate

    def messages(self, seed: int) -> dict[int, Message]:
        """By the first frame that comes after each of them."""
        rng, messages = np.random.default_rng(seed), {}
        labels = [box for boxes in self.truth for box in boxes.values()]
        for index in np.arange(0, len(self.files), self.rate / DETECTOR_RATE).astype(int).tolist():
            boxes = [
                Box(*(box + rng.normal(0, JITTER, 4) * np.array(box)[[2, 3, 2, 3]]).tolist())
                for box in self.truth[index].values()
                if rng.random() >= MISSED
            ]
            if rng.random() < FALSE_BOXES:
                _, _, w, h = labels[rng.integers(len(labels))]
                boxes.append(Box(rng.random() * (self.width - w), rng.random() * (self.height - h), w, h))
            messages[index + math.ceil(DELAY * self.rate)] = Message(index, boxes)
        return messages


def ours(video: Video, messages: dict[int, Message], pipeline: Pipeline) -> Iterator[Boxes]:
    """The targets that are found, which the node publishes as detections."""
    for index, frame in enumerate(video.frames()):
        if message := messages.get(index):
            detections = [Detection(box, "person", 0.9) for box in message.boxes]
            pipeline.add_detections(detections, video.stamp(message.index))
        report = pipeline.process(frame, video.stamp(index), frame.nbytes)
        yield {each.id: each.result.box for each in report.sightings if each.result.found}


def bytetrack(video: Video, messages: dict[int, Message], extrapolated: bool) -> Iterator[Boxes]:
    """Its latest answer or, which its users have to add, its Kalman filters run on to the present."""
    from supervision import Detections
    from trackers import ByteTrackTracker

    tracker, seen, corners = ByteTrackTracker(frame_rate=DETECTOR_RATE), 0, {}
    for index in range(len(video.files)):
        if message := messages.get(index):
            given = np.reshape([(x, y, x + w, y + h) for x, y, w, h in message.boxes], (-1, 4))
            answer = tracker.update(Detections(given, confidence=np.full(len(given), 0.9)))
            seen, corners = message.index, dict(zip(answer.tracker_id, answer.xyxy, strict=True))
        if extrapolated:
            steps = (index - seen) / video.rate * DETECTOR_RATE
            corners = {
                track.tracker_id: (1, steps) @ track.state_estimator.kf.state.reshape(2, 4)
                for track in tracker.tracks
                if track.time_since_update <= BYTETRACK_COASTING * DETECTOR_RATE
            }
        yield {id: Box(x, y, right - x, low - y) for id, (x, y, right, low) in corners.items() if id >= 0}


class Score(NamedTuple):
    right: int
    """Boxes with IoU ≥ 0.5 on the person that their id stands for, under the best pairing of ids."""
    shown: int
    labels: int
    ids: int
    longest_false: float
    """Seconds for which an id was shown that was never on anyone."""

    @property
    def idf1(self) -> float:
        return 2 * self.right / (self.shown + self.labels)


def score(video: Video, answers: Iterable[Boxes]) -> Score:
    together: Counter[tuple[Hashable, Hashable]] = Counter()
    on_someone: dict[Hashable, list[bool]] = defaultdict(list)
    for truth, answer in zip(video.truth, answers, strict=True):
        for id, overlaps in zip(answer, ious([*answer.values()], [*truth.values()]), strict=True):
            together.update((id, person) for person in itertools.compress(truth, overlaps >= 0.5))
            on_someone[id].append(overlaps.max(initial=0) >= 0.5)
    people = {person for truth in video.truth for person in truth}
    counts = np.array([[together[id, person] for person in people] for id in on_someone], float, ndmin=2)
    false = max((len(each) for each in on_someone.values() if not any(each)), default=0)
    right, shown = sum(counts[pair] for pair in assign(counts)), sum(map(len, on_someone.values()))
    return Score(int(right), shown, sum(map(len, video.truth)), len(on_someone), false / video.rate)


def main(folder: Path, seeds: list[int], pans: bool) -> None:
    videos = [Video(each, pans) for each in sorted(folder.iterdir()) if (each / MOT_LABELS).is_file()]
    if not videos:
        sys.exit(f"no folder in {folder} has {MOT_LABELS}")
    methods = {"fit_tracking": lambda *inputs: ours(*inputs, Pipeline())}
    if importlib.util.find_spec("trackers"):
        methods["ByteTrack"] = lambda *inputs: bytetrack(*inputs, extrapolated=False)
        methods["ByteTrack, extrapolated"] = lambda *inputs: bytetrack(*inputs, extrapolated=True)
    rows = []
    for name, method in methods.items():
        scores = [[score(video, method(video, video.messages(seed))) for seed in seeds] for video in videos]
        idf1 = np.array([[each.idf1 for each in row] for row in scores])
        means = idf1.mean(axis=0)
        rows.append(
            {"": name, "IDF1": f"{means.mean():.3f}", "over seeds": f"{means.min():.3f} to {means.max():.3f}"}
            | {video.name: f"{row.mean():.3f}" for video, row in zip(videos, idf1, strict=True)}
            | {"ids": f"{sum(each.ids for row in scores for each in row) / len(seeds):.0f}"}
            | {"longest false id": f"{max(each.longest_false for row in scores for each in row):.2f} s"}
        )
    people = sum(len(set().union(*video.truth)) for video in videos)
    print_table(f"{'panning' if pans else 'still'} camera, {people} people", rows)


if __name__ == "__main__":
    for pans in (False, True):
        main(Path(sys.argv[1]), [int(each) for each in sys.argv[2:]] or [100, 101, 102, 103, 104], pans)
