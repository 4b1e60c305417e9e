import pytest

from fit_tracking import Box
from fit_tracking.appearance.base import Candidate
from fit_tracking.tracking.schedule import Pace, Schedule


def searches(schedule, effort, frames, difficult=False):
    """A letter a frame: Full or local."""
    letters = ""
    for _ in range(frames):
        letters += "l" if schedule.plan(effort, difficult) else "F"
        if letters[-1] == "F":
            schedule.record_full()
    return letters


@pytest.mark.parametrize(
    ("theta", "published", "full", "bar"),
    [
        (0, False, 1000, 0.8),
        (1, False, 1000, 0.8),
        (2, False, 445, 0.763),
        (10, False, 194, 0.678),
        (100, False, 36, 0.556),
        (1e9, False, 5, 0.55),
        (100, True, 1000, 0.8),
    ],
)
def test_full_searches_in_a_thousand_frames(theta, published, full, bar):
    pace = Pace.of(theta, 0.15, published)
    letters = searches(Schedule(Box(0, 0, 9, 9)), pace.effort, 1000)
    assert letters.count("F") == pytest.approx(full, abs=1)
    assert pace.local_bar == pytest.approx(bar, abs=0.001)


def test_the_first_frame_a_difficult_one_and_a_request_get_a_full_search():
    schedule = Schedule(Box(0, 0, 9, 9))
    assert searches(schedule, 0.25, 6) == "FlllFl"
    assert searches(schedule, 0.25, 2, difficult=True) == "FF"
    schedule.request_full()
    assert searches(schedule, 0.25, 2) == "Fl"


def test_full_searches_that_there_was_no_time_for_are_not_made_up():
    schedule = Schedule(Box(0, 0, 9, 9))
    for _ in range(19):
        schedule.plan(0.25, False)
    assert searches(schedule, 0.25, 5) == "FlllF"


@pytest.mark.parametrize(
    ("likeness", "probability", "local_searches"),
    [(1.1, 1.0, 15), (0.85, 1.0, 9), (1.1, 0.6, 7), (0.8, 0.6, 5)],
)
def test_change_and_doubt_bring_the_full_search_sooner(likeness, probability, local_searches):
    schedule, count = Schedule(Box(0, 0, 9, 9)), 0
    searches(schedule, 0.0, 1)
    while schedule.plan(0.1, False):
        schedule.record_local(Candidate(Box(0, 0, 9, 9), likeness, probability=probability))
        count += 1
    assert count == pytest.approx(local_searches, abs=1)
