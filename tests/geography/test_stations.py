"""The shipped stations, and which one a place takes."""

import numpy as np
import pytest

from tests.models import shipped
from tidings.concepts.predictands import PREDICTANDS, RAINFALL, TEMPERATURE
from tidings.errors import InputError
from tidings.geography import coasts, land, stations, towns
from tidings.geography.places import NO_STATION, Place
from tidings.settings import read_settings


def station_of(name, predictand=TEMPERATURE, **changes):
    return stations.of_place(towns.located(Place(name))._replace(**changes), predictand)


@pytest.mark.parametrize(
    ("town", "expected"),
    [("Nairobi", "WMO63740"), ("Lima", "WMO84628"), ("Detroit", "WMO72537"), ("Salzburg", "WMO11150")],
)
def test_a_town_takes_its_station(town, expected):
    assert station_of(town).id == station_of(town, RAINFALL).id == expected


def test_a_mountain_top_stands_for_itself_and_not_for_the_town_below():
    summit = stations.with_id("WMO10961", TEMPERATURE)  # the Zugspitze
    table = stations.table(TEMPERATURE)
    assert summit.height > 2900 and table.fitting(summit.point) == summit
    columns = {f"temperature_{name}": column for name, column in table.columns.items()} | table.columns
    kept = np.isin(table.columns["id"], [summit.id, "WMO11120"])
    only_two = stations.Table({name: column[kept] for name, column in columns.items()}, TEMPERATURE)
    below = towns.located(Place("Garmisch-Partenkirchen")).point
    assert only_two.fitting(below).name == "Innsbruck", "three times as far, and at the town's height"


def test_a_place_may_name_a_station_or_have_none():
    assert station_of("Chicago", station="WMO72530").name.startswith("Chicago-O'Hare")
    assert station_of("Chicago", station=NO_STATION) is None
    assert station_of("Aden") is None and station_of("Chicago", PREDICTANDS["tmax"]) is None


@pytest.mark.parametrize("typed", ['"WMO03770"', '"wmo 03770"', "3770", '" 03770 "'])
def test_a_station_as_it_is_typed(tmp_path, typed):
    (tmp_path / "tidings.toml").write_text(f'[[sites]]\nname = "Oxford, UK"\nstation = {typed}')
    assert read_settings(tmp_path / "tidings.toml").places[0].station == "WMO03770"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('[[sites]]\nname = "Oslo"\nstation = "WMO00000"', "There is no station"),
        ('[[sites]]\nname = "Kenya"\nstation = "WMO63740"', "is a whole country"),
        ("base = 65", "65 C cannot be the base"),
        ("[predictands.hdd]", "have no model"),
    ],
)
def test_settings_that_cannot_be_meant(tmp_path, settings, words):
    (tmp_path / "tidings.toml").write_text(settings)
    with pytest.raises(InputError, match=words):
        read_settings(tmp_path / "tidings.toml")


def test_a_group_has_its_members_level_and_less_than_their_spread():
    places = [towns.located(Place(name)) for name in ("Chicago", "Seattle")]
    first, second = (stations.of_place(place, TEMPERATURE) for place in places)
    group = stations.of_place(Place("Both", members=tuple(zip(places, (3, 1), strict=True))), TEMPERATURE)
    assert group.id == f"{first.id}*0.75+{second.id}*0.25"
    np.testing.assert_allclose(group.normal, 0.75 * first.normal + 0.25 * second.normal)
    assert (group.sd < 0.75 * first.sd + 0.25 * second.sd).all()
    assert (
        stations.of_place(Place("Far", members=((places[0], 1), (towns.located(Place("Aden")), 1))), RAINFALL)
        is None
    )


def test_the_normals_are_those_of_the_places():
    """Nairobi's reports are in tenths of a millimetre from 2017 on."""
    assert 650 < station_of("Nairobi", RAINFALL).normal.sum() < 950
    assert station_of("Lima", RAINFALL).normal.sum() < 20
    assert station_of("Chicago").normal[[0, 6]] == pytest.approx([-3.3, 24.8], abs=0.5)
    for predictand in stations.PREDICTANDS:
        columns = stations.table(predictand).columns
        assert all(np.isfinite(columns[name]).all() for name in ("normal", "sd", "persistence"))


def test_the_map_paints_each_large_town_with_the_cell_that_it_takes():
    domain = shipped().domain
    south, west, east, positions = coasts.of(domain).strips.T
    for town in towns.within(-60, 90, -180, 180, 450):
        on_a_strip = (
            (south <= town.lat) & (town.lat < south + land.FINE_STEP) & (west <= town.lon) & (town.lon < east)
        )
        painted = positions[on_a_strip].item() if on_a_strip.any() else domain.positions_at(*town.point)
        assert painted == domain.locate(Place(town.name, town.point), "global"), town.name
        assert coasts.of(domain).is_used[int(painted)]
