import random

import pytest

from tidings.errors import InputError
from tidings.geography.places import Place, describe_point, parse_place, parse_point


@pytest.mark.parametrize(
    "typed",
    [
        "47.6,-122.3",
        " 47.6 , −122.3 ",
        "47.6 -122.3",
        "(47.6, 237.7)",
        "47,6; -122,3",
        "47,6, -122,3",
        "47.6N 122.3W",
        "47.6° n, 122.3° w",
        "122.3W 47.6N",
        "47°36'N 122°18'W",
        "47°36′0″N 122°18′0″W",
    ],
)
def test_spellings(typed):
    assert parse_point(typed) == pytest.approx((47.6, -122.3))


@pytest.mark.parametrize(
    "typed", ["", "47.6", "-122.3,47.6", "47,6,122", "-47S 122W", "47N 12N", "nan,nan", "1,400"]
)
def test_unclear_positions_are_refused(typed):
    with pytest.raises(InputError):
        parse_point(typed)


def test_described_points_read_back():
    draw = random.Random(0)
    for _ in range(300):
        point = round(draw.uniform(-90, 90), 2), round(draw.uniform(-179, 179), 2)
        assert parse_point(describe_point(*point)) == pytest.approx(point)


def test_a_name_may_hold_anything():
    assert parse_place("=1+1=3,4") == Place("=1+1", (3, 4))
    assert parse_place("=cmd") == Place("=cmd")
    assert parse_place(" Washington,  D.C. = 38.9,-77") == Place("Washington, D.C.", (38.9, -77))
