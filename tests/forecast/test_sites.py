import pytest

from tests.models import shipped
from tidings.errors import InputError
from tidings.forecast.sites import choose, locate
from tidings.geography.places import parse_place

PLACES = {
    "Seattle=47.61,-122.33": "48N_122W",
    "Honolulu=21.31,-157.86": "20N_158W",
    "Singapore=1.35,103.82": "0N_102E",
    "Auckland=-36.85,174.76": "36S_174E",
    "Reykjavik=64.15,-21.94": "64N_22W",
    "Bermuda=32.3,-64.8": "32N_66W",
    "Malé=4.17,73.51": "4N_74E",
    "Tahiti=-17.5,-149.6": "16S_150W",
    "London=51.5,-0.1": "52N_2W",
    "Suva=-18.1,178.4": "20S_178E",
    "Longyearbyen=78.2,15.6": "80N_14E",
    "Ushuaia=-54.8,-68.3": "56S_70W",
}


@pytest.mark.parametrize("typed", PLACES)
def test_coasts_and_islands(typed):
    model = shipped()
    assert model.sites[locate(model, parse_place(typed)).position] == PLACES[typed]


@pytest.mark.parametrize(
    ("model", "typed", "cause"),
    [
        ("global", "Sea=30,-140", "no land"),
        ("global", "Pole=-80,0", "south of 60°S"),
        ("global", "Oslo", "Where is Oslo"),
        ("seattle", "Seattle=1,104", "covers only Seattle"),
    ],
)
def test_no_forecast(model, typed, cause):
    with pytest.raises(InputError, match=cause):
        locate(shipped(model), parse_place(typed))


def test_the_papers_seattle_says_how_far_it_is_from_the_city():
    (site,) = choose(shipped("seattle"), (), ())
    assert site.cell == "the area around 50°N 120°W, centred 315 km away"
