"""What `Track` relies on in every appearance."""

import pytest

from fit_tracking import Box, create_tracker
from fit_tracking.appearance.base import Candidate, Context
from fit_tracking.frames.frame import Frame
from fit_tracking.search.fit import Rule

ELSEWHERE = Box(420, 330, 70, 90)

pytestmark = pytest.mark.parametrize("name", ["fit_spot", "sfct"])


def seeing(image):
    return Context(Frame(image), Rule.of(1, 0.15))


def started(name, clip, learned=True):
    return create_tracker(name, learned=learned).parts().appearance(seeing(clip[0][0]), clip[0][1])


def test_searching_elsewhere_changes_neither_what_was_learned_nor_what_is_learned_next(clip, name):
    def follow(wander):
        appearance, candidates = started(name, clip), [Candidate(clip[0][1], 1.0)]
        for image, _ in clip[1:30]:
            context = seeing(image)
            candidates.append(appearance.locate(context, candidates[-1].box))
            if wander:
                for search in (
                    appearance.locate,
                    appearance.locate_nearby,
                    appearance.scan,
                    appearance.recognise,
                    appearance.score,
                ):
                    search(context, ELSEWHERE)
            appearance.learn(context, candidates[-1], 1.0)
        return candidates

    plain = follow(wander=False)
    assert plain[-1].box.iou(clip[29][1]) > 0.7 > clip[0][1].iou(clip[29][1])
    assert follow(wander=True) == plain


@pytest.mark.parametrize(
    "refined",
    [
        lambda box: Box(box.x, box.y, box.w, 0.6 * box.h),
        lambda box: box.moved(0.4 * box.w, 0),
        lambda _: ELSEWHERE,
    ],
    ids=["another shape", "beside", "beyond the window"],
)
def test_a_refined_box_is_learned_as_if_the_search_had_been_there(clip, name, refined):
    (image, truth), box = clip[1], refined(clip[1][1])
    searched, told, untaught = (started(name, clip, learned=False) for _ in range(3))
    context = seeing(image)
    searched.learn(context, searched.locate(context, truth)._replace(box=box), 10.0)
    told.learn(seeing(image), Candidate(box, 1.0), 10.0)
    assert searched.locate(seeing(image), box) == told.locate(seeing(image), box)
    assert searched.score(seeing(image), box) > untaught.score(seeing(image), box)
