"""Feeds a pipeline at 30 Hz."""

from fit_tracking.frames.frame import Frame
from fit_tracking.targets.history import SECOND


def stamp(index):
    return 100 * SECOND + index * SECOND // 30


def show(pipeline, image, index, dropped=False):
    if dropped:
        return pipeline.drop(Frame(image), stamp(index), image.nbytes)
    report = pipeline.process(Frame(image), stamp(index), image.nbytes)
    return {each.id: each.result for each in report.sightings}


def play(pipeline, clip, indices):
    return [show(pipeline, clip[index][0], index) for index in indices][-1]


def follows(pipeline, clip, indices, id=""):
    """Whether the target is on its label at the end, which lies well away from the start."""
    assert clip[indices[0]][1].iou(clip[indices[-1]][1]) < 0.6
    result = play(pipeline, clip, indices)[id]
    return result.found and result.box.iou(clip[indices[-1]][1]) > 0.7
