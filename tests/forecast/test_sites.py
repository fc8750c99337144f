import re

import pandas as pd
import pytest
import xarray as xr

from tests.models import shipped
from tidings.errors import InputError
from tidings.forecast.sites import choose, locate
from tidings.geography import towns
from tidings.geography.places import parse_place

PLACES = {
    "Seattle=47.61,-122.33": "48N_122W",
    "Honolulu=21.31,-157.86": "20N_158W",
    "Singapore=1.35,103.82": "0N_102E",
    "Auckland=-36.85,174.76": "40S_174E",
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


COASTAL_CITIES = """\
Houston=29.76,-95.37; Miami=25.76,-80.19; New Orleans=29.95,-90.07; New York=40.71,-74.01
Boston=42.36,-71.06; Los Angeles=34.05,-118.24; San Francisco=37.77,-122.42; Vancouver=49.28,-123.12
Lima=-12.05,-77.04; Rio=-22.91,-43.17; Buenos Aires=-34.6,-58.38; Recife=-8.05,-34.88
Lisbon=38.72,-9.14; Barcelona=41.39,2.17; Athens=37.98,23.73; Dublin=53.35,-6.26
Istanbul=41.01,28.98; Alexandria=31.2,29.92; Casablanca=33.57,-7.59; Dakar=14.72,-17.47
Lagos=6.52,3.38; Luanda=-8.84,13.23; Cape Town=-33.92,18.42; Durban=-29.86,31.02
Dar es Salaam=-6.79,39.21; Dubai=25.2,55.27; Karachi=24.86,67.01; Mumbai=19.08,72.88
Chennai=13.08,80.27; Bangkok=13.76,100.5; Jakarta=-6.2,106.85; Hong Kong=22.32,114.17
Shanghai=31.23,121.47; Busan=35.18,129.08; Tokyo=35.68,139.69; Osaka=34.69,135.5
Manila=14.6,120.98; Sydney=-33.87,151.21; Perth=-31.95,115.86; Auckland=-36.85,174.76"""


@pytest.mark.parametrize("typed", re.split(r"; |\n", COASTAL_CITIES))
def test_a_coastal_city_gets_air_temperature(typed):
    model, place = shipped(), parse_place(typed)
    position = locate(model, place).position
    assert not model.domain.is_sea[position]


@pytest.mark.parametrize("typed", ["Honolulu=21.31,-157.86", "Bermuda=32.3,-64.8", "Malé=4.17,73.51"])
def test_a_small_island_keeps_its_sea_cell_and_says_so(typed):
    assert "mostly sea" in locate(shipped(), parse_place(typed)).cell


def test_houstons_range_holds_the_seasons_of_texas(tidings, data, tmp_path):
    """In a hindcast, against NOAA's own record of the state, which shares no file with the training data."""
    model = shipped()
    cell = model.sites[locate(model, parse_place("Houston=29.76,-95.37")).position]
    land = xr.load_dataset(data / "observed/gistemp_2deg_clipped_1950-2020.nc")
    land.sel(lat=slice(22, 42), lon=slice(-108, -84)).to_netcdf(tmp_path / "land.nc")
    files = ["--sst", data / "sst/cobe2_ersst_4deg_1950-2022.nc", "--observed", tmp_path / "land.nc"]
    tidings(
        "hindcast", *files, "--from", "1995-01", "--to", "2020-08", "--lead", 3, "--out", tmp_path / "out.csv"
    )
    forecasts = pd.read_csv(tmp_path / "out.csv", index_col="sst_month")
    forecasts = forecasts[forecasts.site == cell]
    texas = pd.read_csv(data / "skill/us.csv", index_col="month")["Texas"]
    base = texas["1951-01":"1980-12"]
    anomaly = texas - texas.index.str[-2:].map(base.groupby(base.index.str[-2:]).mean())
    truth = anomaly.rolling(3, center=True).mean().shift(-3)[forecasts.index]
    assert (abs(truth - forecasts["mean"]) < 1.2816 * forecasts["sd"])[truth.notna()].mean() >= 0.72


@pytest.mark.parametrize(
    ("town", "country"),
    [("El Paso, Texas", "the United States"), ("Ciudad Juárez", "Mexico"), ("Konstanz", "Germany")],
)
def test_a_border_town_gets_its_own_countrys_rainfall(town, country):
    assert locate(shipped("rainfall"), towns.located(parse_place(town))).cell.startswith(country)
