import pytest

from fit_tracking.tracking.presence import Announcer, Evidence, Presence, State, Verdict, confidence

SEEN, WEAK, GONE = Evidence(1.0), Evidence(0.4), Evidence(0.1)
BEHIND = Evidence(0.6, on_other=0.3, course_on_other=0.3)
SWAPPED = Evidence(1.0, on_other=0.9, on_course=0.4, course_on_other=0.4)


def states(frames, rate=30, hurried=False):
    """A letter a frame: Tracking, Uncertain, Predicted or Lost."""
    presence, letters = Presence(), ""
    for evidence in frames:
        verdict = presence.hurried_verdict(evidence) if hurried else presence.verdict(evidence, 1 / rate)
        letters += presence.observe(verdict, 1 / rate).name[0]
    return letters


@pytest.mark.parametrize(
    ("evidence", "tracking", "lost", "hurried"),
    [
        (SEEN, "LEARN", "ACCEPT", "FOLLOW"),
        (Evidence(0.5), "LEARN", "REJECT", "FOLLOW"),
        (WEAK, "DOUBT", "REJECT", "WAIT"),
        (GONE, "REJECT", "REJECT", "WAIT"),
        (Evidence(1.0, in_view=0.5), "ACCEPT", "REJECT", "FOLLOW"),
        (Evidence(1.0, in_view=0.1), "DOUBT", "REJECT", "WAIT"),
        (BEHIND._replace(likeness=1.0), "ACCEPT", "ACCEPT", "FOLLOW"),
        (BEHIND, "COAST", "ACCEPT", "FOLLOW"),
        (SWAPPED, "COAST", "REJECT", "COAST"),
    ],
)
def test_verdicts(evidence, tracking, lost, hurried):
    presence = Presence()
    assert presence.verdict(evidence, 1 / 30).name == tracking
    assert presence.hurried_verdict(evidence).name == hurried
    assert presence.state is State.TRACKING
    presence.observe(Verdict.REJECT, 1 / 30)
    assert presence.verdict(evidence, 1 / 30).name == lost
    assert Presence(detect_loss=False).verdict(evidence, 1 / 30) is Verdict.LEARN


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([SEEN, GONE, WEAK, SEEN], "TLLT"),
        ([WEAK] * 4, "UULL"),
        ([WEAK, WEAK, SEEN, WEAK, WEAK], "UUTUU"),
        ([WEAK, BEHIND, WEAK, BEHIND, WEAK], "UPUPL"),
        ([SWAPPED] * 20 + [SEEN] + [SWAPPED] * 20, "P" * 20 + "T" + "P" * 20),
        ([BEHIND] * 31, "P" * 30 + "T"),
    ],
)
def test_states(frames, expected):
    assert states(frames) == expected


@pytest.mark.parametrize(("rate", "doubts"), [(10, 1), (30, 2), (90, 6)])
def test_doubts_and_guesses_last_as_long_at_any_rate(rate, doubts):
    assert states([WEAK] * 9, rate) == "U" * doubts + "L" * (9 - doubts)
    assert states([SWAPPED] * (rate + 2), rate) == "P" * rate + "LL"
    assert states([GONE] * (rate + 2), rate, hurried=True) == "P" * rate + "LL"


def test_a_guess_ends_only_on_a_plausible_match():
    assert states([GONE, Evidence(0.5), Evidence(0.6), Evidence(0.5)], hurried=True) == "PPTT"


def test_the_score_rises_with_likeness_and_agrees_with_found():
    likenesses = (-5, 0, 0.3, 0.5, 1, 5)
    for found, low, high in ((True, 0.5, 1), (False, 0, 0.49)):
        scores = [confidence(likeness, None, found) for likeness in likenesses]
        assert low <= scores[0] < scores[-1] <= high
        assert scores == sorted(scores)


@pytest.mark.parametrize(
    ("probabilities", "found"),
    [([0.9, 0.7, 0.9], "yyy"), ([0.9, 0.6, 0.7, 0.8], "ynny"), ([None, 0.1, None], "yny")],
)
def test_found_takes_more_to_gain_than_to_keep(probabilities, found):
    announcer = Announcer()
    said = [announcer.announce(State.TRACKING, each, 1 / 30)[0] for each in probabilities]
    assert "".join("ny"[each] for each in said) == found
