"""Late boxes, a slow detector, a turning camera, a time budget and encodings, on labelled sequences.

scripts/run python benchmarks/stream.py SEQUENCES [late] [detector] [turn] [budget] [encodings]
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from fit_tracking import Box
from fit_tracking.frames.frame import Frame, Pixels
from fit_tracking.frames.messages import MessageReader
from fit_tracking.offline.scoring.datasets import find_sequences
from fit_tracking.offline.scoring.labels import Boxes
from fit_tracking.offline.scoring.measures import OVERLAPS, overlaps
from fit_tracking.offline.scoring.sequence import Sequence
from fit_tracking.offline.tables import print_table
from fit_tracking.targets.handoff import Detection
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions

sys.path.append(str(Path(__file__).parents[1] / "test"))
from cameras import ENCODINGS, GREY, encode

RATE = 30
NOWHERE = Box(0, 0, 0, 0)
Rows = list[dict[str, str]]


def auc(boxes: Iterable[Box], truth: Boxes) -> float:
    return float(
        (overlaps(np.array(list(boxes), float), truth)[~np.isnan(truth[:, 0]), None] > OVERLAPS).mean()
    )


def step(pipeline: Pipeline, frame: Frame, index: int) -> list[Box]:
    report = pipeline.process(frame, SECOND + index * SECOND // RATE, frame.nbytes)
    sightings = sorted(report.sightings, key=lambda each: not each.result.found)
    return [each.result.box for each in sightings] or [NOWHERE]


def frames_of(sequence: Sequence) -> Iterable[Pixels]:
    return sequence.images(range(len(sequence.truth)))


def new_pipeline(*boxes: Iterable[float]) -> Pipeline:
    pipeline = Pipeline(options=PipelineOptions(lost_timeout=0))
    for number, box in enumerate(boxes):
        pipeline.start(str(number), box)
    return pipeline


def late(sequences: list[Sequence]) -> Rows:
    scores, delays = [], []
    for sequence in sequences:
        pipelines, boxes = (new_pipeline(sequence.truth[0]), new_pipeline()), []
        for index, image in enumerate(frames_of(sequence)):
            boxes.append([step(pipeline, Frame(image), index)[0] for pipeline in pipelines])
            if index == RATE:
                pipelines[1].start("", sequence.truth[0], SECOND)
        after = boxes[RATE + 1 :]
        delays.append(1 + [pair[1] != NOWHERE for pair in after].index(True))
        scores.append([auc(each, sequence.truth[RATE + 1 :]) for each in zip(*after, strict=True)])
    on_time, behind = np.mean(scores, axis=0)
    return [
        {"AUC on time": f"{on_time:.3f}", "1 s late": f"{behind:.3f}", "frames to catch up": str(max(delays))}
    ]


def detector(sequences: list[Sequence], period: int = 15, delay: int = 9, jitter: float = 0.05) -> Rows:
    rng, scores, ids = np.random.default_rng(0), [], []
    for sequence in sequences:
        alone, both, truth = new_pipeline(sequence.truth[0]), new_pipeline(), sequence.truth
        last, boxes, names = NOWHERE, [], set()
        for index, image in enumerate(frames_of(sequence)):
            boxes.append((step(alone, Frame(image), index)[0], last, step(both, Frame(image), index)[0]))
            if index % period == delay and not np.isnan(label := truth[index - delay]).any():
                last = Box(*(label + rng.normal(0, jitter, 4) * label[[2, 3, 2, 3]]).tolist())
                both.add_detections([Detection(last)], SECOND + (index - delay) * SECOND // RATE)
            names |= both.targets.active.keys()
        scores.append([auc(each[delay + 1 :], truth[delay + 1 :]) for each in zip(*boxes, strict=True)])
        ids.append(len(names))
    headings = "AUC, tracker alone", "detector's last box alone", "both"
    row = {name: f"{value:.3f}" for name, value in zip(headings, np.mean(scores, axis=0), strict=True)}
    return [row | {"ids a sequence": f"{np.mean(ids):.2f}"}]


def turn(sequences: list[Sequence], away: range = range(40, 100), delay: int = 4) -> Rows:
    """Another video takes the picture's place for two seconds, under a perfect detector at 10 Hz."""
    kept: dict[str, list[bool]] = {"a detector's target keeps its id": [], "a user's": []}
    frames = away.stop + RATE
    for sequence, other in zip(sequences, sequences[1:] + sequences, strict=False):
        if len(truth := sequence.truth[:frames]) < frames or np.isnan(truth).any():
            continue
        images = list(itertools.islice(frames_of(sequence), frames))
        elsewhere = cv2.resize(next(iter(frames_of(other))), images[0].shape[1::-1])
        for pipeline, outcomes in zip((new_pipeline(), new_pipeline(truth[0])), kept.values(), strict=True):
            ids = []
            for index, image in enumerate(images):
                step(pipeline, Frame(elsewhere if index in away else image), index)
                if (seen := index - delay) >= 0 and seen % 3 == 0:
                    detections = [Detection(Box(*truth[seen]))] * (seen not in away)
                    pipeline.add_detections(detections, SECOND + seen * SECOND // RATE)
                ids.append(set(pipeline.targets.active))
            outcomes.append(ids[-1] == ids[away.start - 1] != set())
    return [{name: f"{sum(each)} of {len(each)}" for name, each in kept.items()}]


def budget(sequences: list[Sequence], frames: int = 200) -> Rows:
    """16 targets start within two pixels of the label. The budget is set on frame 10."""
    scores, within = [], []
    for sequence in sequences:
        images, truth = list(itertools.islice(frames_of(sequence), frames)), sequence.truth[:frames]
        starts = [
            Box(*truth[0]).moved(dx, dy) for dx, dy in itertools.product((-1.5, -0.5, 0.5, 1.5), repeat=2)
        ]
        allowed, pair = 0.0, []
        for _ in ("free", "limited"):
            pipeline, boxes, times = new_pipeline(*starts), [], []
            for index, image in enumerate(images):
                if index == 10:
                    pipeline.configure(pipeline.spec, PipelineOptions(lost_timeout=0, budget_ms=allowed))
                report = pipeline.process(Frame(image), SECOND + index * SECOND // RATE)
                boxes.append([each.result.box for each in report.sightings])
                times.append(report.tracking_ms)
            pair.append(np.mean([auc(each, truth) for each in zip(*boxes, strict=True)]))
            allowed = allowed or float(np.mean(times[1:])) / 2
        within += [spent <= allowed for spent in times[10 + RATE :]]
        scores.append(pair)
    free, limited = np.mean(scores, axis=0)
    return [
        {
            "AUC, no budget": f"{free:.3f}",
            "half budget": f"{limited:.3f}",
            "frames within it": f"{np.mean(within):.1%}",
        }
    ]


def encodings(sequences: list[Sequence], frames: int = 60) -> Rows:
    """The start of every sequence: on one long video, the luck of a single loss outweighs the encoding."""
    scores = dict.fromkeys(ENCODINGS, 0.0)
    for sequence in sequences:
        images = list(itertools.islice(frames_of(sequence), frames))
        for encoding in ENCODINGS:
            pipeline, reader = new_pipeline(sequence.truth[0]), MessageReader()
            boxes = (
                step(pipeline, reader.read(encode(image, encoding)), index)[0]
                for index, image in enumerate(images)
            )
            scores[encoding] += auc(boxes, sequence.truth[:frames]) / len(sequences)
    return [
        {
            "encoding": each,
            "AUC": f"{score:.3f}",
            "above bgr8, or mono8 if grey": f"{score - scores['mono8' if each in GREY else 'bgr8']:+.3f}",
        }
        for each, score in scores.items()
    ]


if __name__ == "__main__":
    trials = {each.__name__: each for each in (late, detector, turn, budget, encodings)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= trials.keys():
        sys.exit(__doc__)
    cv2.setNumThreads(1)
    for name in sys.argv[2:] or trials:
        print_table(name, trials[name](find_sequences(Path(sys.argv[1]))))
