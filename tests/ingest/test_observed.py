import gzip
import random
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests import world
from tidings.concepts.months import Month
from tidings.errors import InputError
from tidings.geography.domains import Stations
from tidings.geography.places import Place
from tidings.ingest.observed.reader import read_observed
from tidings.ingest.readings import Request

TABLE = world.series("1990-01", "1994-12", **{"São Paulo": 1.0, "Oslo": 0.0})
CLEAN = TABLE.to_csv()
STAMPS = pd.to_datetime(TABLE.index)


@pytest.fixture
def read(tmp_path):
    def run(content, name="series.csv", **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_observed(path, Request(Month.of(1900, 1), **options))

    return run


def dated(labels, title="Date", **options):
    return TABLE.set_axis(pd.Index(labels, name=title)).to_csv(**options)


LONG = TABLE.reset_index().melt("month", var_name="Site", value_name="Value")
FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": TABLE.to_csv(sep=";", decimal=","),
    "excel's sep line": "sep=;\n" + TABLE.to_csv(sep=";", decimal=","),
    "tabs": TABLE.to_csv(sep="\t"),
    "quoted decimal commas": TABLE.to_csv(decimal=","),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Monthly means, 1990 to 1994\nExported,2021-03-04\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "footer": CLEAN + "\nAverage,0.3,0.2\nSource: our stations\n",
    "row numbers": TABLE.reset_index().to_csv(),
    "untitled dates": dated(TABLE.index, None),
    "upper case": CLEAN.replace("month", "MONTH"),
    "minus signs": TABLE.map(lambda v: str(v).replace("-", "−")).to_csv(),
    "units in titles": CLEAN.replace("Oslo", "Oslo (°C)"),
    "fahrenheit": (TABLE * 1.8 + 32).add_suffix(" (°F)").to_csv(),
    "a row of units": (TABLE * 1.8 + 32).to_csv().replace("\n", "\nYYYY-MM,°F,°F\n", 1),
    "a row of dashes": CLEAN.replace("\n", "\n,-,-\n", 1),
    "remarks": TABLE.assign(Remarks="checked").to_csv(),
    "long, spelled unevenly": LONG.to_csv(index=False).replace("2-03,São", "2-03,SA\u0303O"),
    "a column of units": LONG.assign(Value=LONG.Value * 1.8 + 32, unit="F").to_csv(index=False),
    "temp_F": LONG.assign(temp_F=LONG.Value * 1.8 + 32).drop(columns="Value").to_csv(index=False),
    "kelvin": (TABLE + 273.15).to_csv(),
    "newest first": TABLE[::-1].to_csv(),
    "year and month": TABLE.set_axis(
        pd.MultiIndex.from_arrays([STAMPS.year, STAMPS.month], names=["Year", "Month"])
    ).to_csv(),
    "year and month name": TABLE.set_axis(
        pd.MultiIndex.from_arrays([STAMPS.strftime("%b"), STAMPS.year], names=["month", "year"])
    ).to_csv(),
    "serial days": dated([(stamp.date() - date(1899, 12, 30)).days for stamp in STAMPS]),
    "decimal years": dated((STAMPS.year + (STAMPS.month - 0.5) / 12).round(3)),
    "month ends": dated((STAMPS + pd.offsets.MonthEnd()).strftime("%d/%m/%Y")),
    "long": LONG.to_csv(index=False),
    "long, shuffled": LONG.sample(frac=1, random_state=3)[["Site", "Value", "month"]]
    .assign(quality="ok")
    .to_csv(index=False),
} | {
    form: dated(STAMPS.strftime(form))
    for form in [
        "%Y-%m-%d",
        "%Y/%m",
        "%Y%m",
        "%Y%m%d",
        "%m/%Y",
        "%m/%d/%Y",
        "%d/%m/%Y",
        "%d.%m.%y",
        "%b-%y",
        "%B %Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y-%m-%dT00:00:00Z",
        "%m/%d/%Y 0:00",
        "%YM%m",
        "%Y.%m",
    ]
}


@pytest.mark.parametrize("form", FORMS)
def test_csv_as_people_save_it(read, form):
    observed = read(FORMS[form])
    found = pd.DataFrame(observed.values, [str(Month(month)) for month in observed.months], observed.sites)
    pd.testing.assert_frame_equal(found, TABLE, check_like=True, check_names=False, atol=1e-9)


def test_places_that_are_spelled_like_other_columns(read):
    table = world.series("1990-01", "1994-12", KS=0, MO=0, LON=0, ID=0, Site_F=0)
    assert read(table.assign(day=1, lat=38.5).to_csv()).sites == tuple(table)


def test_a_row_for_each_year(read):
    wide = pd.DataFrame(
        TABLE["Oslo"].values.reshape(5, 12),
        pd.Index(range(1990, 1995), name="Year"),
        STAMPS[:12].strftime("%b"),
    )
    observed = read(wide.assign(Annual=1).to_csv(), "Oslo.csv")
    assert observed.sites == ("Oslo",)
    np.testing.assert_array_equal(observed.values[:, 0], TABLE["Oslo"])
    mirrored = read(wide.reset_index().iloc[:, ::-1].to_csv(index=False))
    np.testing.assert_array_equal(mirrored.values[:, 0], TABLE["Oslo"])


def test_gaps_of_every_spelling_stay_gaps(read):
    draw = random.Random(0)
    holes = TABLE.mask(np.random.default_rng(0).random(TABLE.shape) < 0.3)
    holes.iloc[[0, -1]] = 1.0
    typed = holes.map(
        lambda v: draw.choice(["", "NA", "#N/A", "-", "-999", "-99.9", "M", "***"]) if v != v else v
    )
    np.testing.assert_array_equal(read(typed.to_csv()).values, holes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("1990-03,", "1990-33,"), "line 4: '1990-33' is not a month"),
        (CLEAN.replace("1990-01,", "1990-33,"), "line 2"),
        (CLEAN + "1995-01,warm,1\n", "line 62: 'warm' under 'São Paulo'"),
        (CLEAN + "1990-01,9,9\n", "lines 2 and 62"),
        (CLEAN + "1995-01,1,5,2,5\n", "5 values under 3 titles"),
        (CLEAN + "2095-01,1,1\n", "in the future"),
        (CLEAN.partition("\n")[2], "no header"),
        (CLEAN.replace("São Paulo", "Oslo"), "title 'Oslo' again"),
        (CLEAN.replace("Oslo", "Oslo °F").replace("Paulo", "Paulo °C"), "both C and F"),
        ("date,a\n01/02/1990,1\n03/04/1990,2\n", "day or month first"),
        ("month,site,low,high\n1990-01,a,1,2\n", "holds low, high. Give --variable"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        ("month,a\n", "no rows"),
        ("month,a,b\n1990-01,1.5,(2.5)\n1990-02,1.5,(3.5)\n", "under 'b' is not a number"),
        ("ID,a,b\nBreite,41.5,38.6\n1990-01,1.5,2.5\n1990-02,1.5,3.5\n", "line 2: 'Breite'"),
        (CLEAN.replace("Oslo", "Oslo (Fahrenheit)"), "only some columns"),
        ("", "empty"),
    ],
)
def test_faults_name_their_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_gistemp_is_an_anomaly_despite_its_units(read):
    dataset = world.gistemp("2000-01", "2000-12")
    packed = gzip.compress(world.as_bytes(dataset))
    observed = read(packed, "gistemp.nc.gz")
    assert observed.domain.is_world and np.isnan(observed.offset).all()
    expected = dataset.tempanomaly.sel(lat=48, lon=-122)
    np.testing.assert_allclose(observed.values[:, observed.sites.index("48N_122W")], expected, atol=0.006)
    with pytest.raises(InputError, match="cut off"):
        read(packed[:-500], "gistemp.nc.gz")


def test_a_berkeley_grid(read):
    lat, lon = np.arange(-89.5, 90), np.arange(-179.5, 180)
    ones, axes = np.ones((1, 180, 360), "f4"), ("latitude", "longitude")
    dataset = xr.Dataset(
        {
            "temperature": (("time", *axes), ones * np.arange(3)[:, None, None], {"units": "degree C"}),
            "climatology": (("month_number", *axes), ones * np.arange(10, 22)[:, None, None]),
            "land_mask": (axes, ones[0]),
        },
        {
            "time": ("time", [1999.9583, 2000.0417, 2000.125], {"units": "year A.D."}),
            "latitude": lat,
            "longitude": lon,
        },
    )
    observed = read(world.as_bytes(dataset), "best.nc", domain=Stations.at([Place("Paper", (50, -120))]))
    assert (observed.sites, str(Month(observed.months[0])), observed.title) == (
        ("Paper",),
        "1999-12",
        "Berkeley Earth",
    )
    np.testing.assert_allclose(observed.values[:, 0], [0, 1, 2])
    np.testing.assert_allclose(observed.offset[:, 0], np.arange(10, 22))


def test_a_regional_grid_in_kelvin_across_the_meridian(read):
    coordinates = {"time": STAMPS.values, "lat": np.arange(42.5, 54), "lon": np.arange(-7.5, 8)}
    dataset = xr.Dataset(
        {name: (tuple(coordinates), np.full((60, 12, 16), 283.15), {"units": "K"}) for name in "ab"},
        coordinates,
    )
    with pytest.raises(InputError, match="holds a, b"):
        read(world.as_bytes(dataset), "europe.nc")
    observed = read(world.as_bytes(dataset), "europe.nc", variable="b")
    assert {"48.5N_1.5W", "48.5N_2.5E"} <= set(observed.sites) and observed.domain.axes[1].size == 16
    np.testing.assert_allclose(observed.values + observed.offset[0], 10)


def test_real_formats(read, data):
    states, table = read(data / "observed/climdiv-tmpcst-v1.0.0-20250905"), read(data / "skill/us.csv")
    assert states.sites[:48] == table.sites
    np.testing.assert_allclose(states.values[-852:, :48], table.values, atol=0.006)
    cells, table = read(data / "observed/gistemp_2deg_clipped_1950-2020.nc"), read(data / "skill/globe.csv")
    # The table's means are not weighted by area, which shows near the pole, and include the sea on coasts.
    differences = abs(cells.on(table.domain).values - table.values).mean(0)
    assert np.median(differences) < 0.005 and 0.1 < (differences > 0.02).mean() < 0.4
    peru = read(data / "samples/berkeley-peru-TAVG-Trend.txt")
    assert (peru.sites, peru.values[-1, 0], peru.offset[0, 0]) == (("Peru",), 0.996, 20.61)
    assert read(data / "samples/berkeley-47.42N-10.66E-TAVG-Trend.txt").domain.lat == 47.42
