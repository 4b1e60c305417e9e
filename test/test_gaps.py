import pytest

from fit_tracking.ros.gaps import Gaps


@pytest.mark.parametrize("numbered", [True, False], ids=["by number", "by time, as on Humble"])
def test_missed_messages_are_counted(numbered):
    gaps, came = Gaps(), [1, 2, 3, 4, 7, 8, 9, 30, 31, 33]
    missed = [gaps.missed_before(n if numbered else None, n * 33_000_000 + n % 3 * 2_000_000) for n in came]
    assert missed[:7] == [0, 0, 0, 0, 2, 0, 0]
    assert missed[7:] == [pytest.approx(20, abs=1), 0, 1]


def test_a_pause_is_no_loss():
    gaps = Gaps()
    assert not any(gaps.missed_before(None, tenths * 10**8) for tenths in [1, 2, 3, 100, 101])
