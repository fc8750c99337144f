import random

import pytest

from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.errors import InputError


@pytest.mark.parametrize(
    "typed", ["1997-12", " 1997/12 ", "199712", "1997-12-01", "12/1997", "Dec 1997", "1997 DECEMBER"]
)
def test_spellings(typed):
    assert Month.parse(typed) == Month.of(1997, 12)


@pytest.mark.parametrize(
    "typed", ["", "1997", "1997-13", "1997-00", "97-12", "01/02/1997", "Dex 1997", "0000-01"]
)
def test_what_is_no_month(typed):
    with pytest.raises(InputError, match="YYYY-MM"):
        Month.parse(typed)


def test_text_round_trips():
    for number in random.Random(0).sample(range(12 * 1800, 12 * 2200), 300):
        assert Month.parse(str(Month(number))) == number


def test_seasons():
    december = Month.of(1997, 12)
    assert Period.centred(december + 3, 3).name == "February–April 1998"
    assert Period.centred(december, 3).name == "November 1997–January 1998"
    assert Period(december, 3).short_name == "Dec 1997–Feb 1998"
