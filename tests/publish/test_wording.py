from types import SimpleNamespace

import pytest

from tidings.predictands import TEMPERATURE
from tidings.publish import wording
from tidings.skill.track_record import HeldOut, Tally


@pytest.mark.parametrize(
    ("p_warm", "skilled", "threshold", "words"),
    [
        (0.55, True, 0.7, "says little this month"),
        (0.90, False, 0.7, "no dependable skill"),
        (0.90, True, 1.0, "not right often enough"),
        (0.90, True, 0.7, "overall warmth"),
        (0.34, True, 0.7, "cooler than the recent trend (66%), short of the 70%"),
        (0.698, True, 0.7, "just short"),
    ],
)
def test_the_reason_for_no_flag(p_warm, skilled, threshold, words):
    record = HeldOut(Tally(0, 0, 0), Tally(0, 0, 0), None, skilled, threshold)
    assert words in wording.no_flag(
        SimpleNamespace(p_warm=p_warm, withheld=None, quantity=TEMPERATURE), record
    )


def test_a_thin_or_weak_record_says_so():
    assert wording.tally(Tally(12, 12, 4)) == "12 of 12 (too few to judge)"
    assert wording.caveat(Tally(14, 24, 16)) and not wording.caveat(Tally(53, 64, 30))


def test_nothing_is_certain_and_zero_has_no_sign():
    assert (wording.chance(0.9999), wording.chance(0.001)) == ("over 99%", "under 1%")
    assert wording.Degrees().number(-0.04) == "0.0"
