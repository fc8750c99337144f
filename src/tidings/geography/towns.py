"""Capitals, towns of 15,000 people or more, and regions, by name or by position. Light to import."""

import atexit
import difflib
import sqlite3
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from tidings.errors import NotFoundError
from tidings.geography import countries
from tidings.geography.places import Place, describe_point
from tidings.text import search_key

FILE = Path(__file__).with_name("towns.sqlite")
# A name is not taken to mean the largest of its towns, unless that is this many times as large as the next.
CLEARLY_LARGER = 10
# Nor does a region, or another name of a larger town, rule out a town of this size whose own name it is.
NOTABLE_PEOPLE = 100_000
MOST_LISTED = 8
_LAST_LETTER = chr(0x10FFFF)
_querying = threading.Lock()


class Town(NamedTuple):
    """`id` is that of GeoNames.

    `codes` are the short codes of its country and region, such as 'us or'. `prominence` is its population, or
    more for a capital. `height` is in metres. A state, a province or an island is listed as a town too, and
    `stands_at` the one in the middle of its towns.
    """

    id: int
    name: str
    region: str
    country: str
    lat: float
    lon: float
    population: int
    prominence: int
    needs_region: bool
    codes: str
    height: int | None
    stands_at: str | None

    @property
    def label(self) -> str:
        """'Nairobi, Kenya', or 'Springfield, Illinois, United States'."""
        parts = (self.name, self.region if self.needs_region else "", countries.by_code()[self.country].name)
        return ", ".join(filter(None, parts))

    @property
    def point(self) -> tuple[float, float]:
        return self.lat, self.lon

    def lies_in(self, area: str) -> bool:
        key = search_key(area)
        country = countries.named(area)
        return key in (search_key(self.region), *self.codes.split()) or bool(
            country and country.code == self.country
        )


class AmbiguousPlaceError(NotFoundError):
    """A name could mean several towns of like size."""


def _rows(query: str, *values: object) -> list[tuple]:
    with _querying:
        return _database().execute(query, values).fetchall()


@cache
def _database() -> sqlite3.Connection:
    connection = sqlite3.connect(f"{FILE.as_uri()}?immutable=1", uri=True, check_same_thread=False)
    atexit.register(connection.close)
    return connection


def _with_names_between(first: str, last: str, count: int) -> list[tuple[Town, int]]:
    """Each with the weight of its name, the heaviest first.

    A whole name outweighs the start of a longer one.
    """
    query = """
        SELECT towns.*, weight FROM towns JOIN (
            SELECT town, MAX(weight * CASE key WHEN ?1 THEN 20 ELSE 1 END) AS weight FROM names
            WHERE key BETWEEN ?1 AND ?2 GROUP BY town ORDER BY weight DESC LIMIT ?3
        ) ON town = id ORDER BY weight DESC"""
    return [(Town(*row[:-1]), row[-1]) for row in _rows(query, first, last, count)]


def _readings(text: str) -> Iterator[tuple[str, list[str]]]:
    """The ways to split a text into a name and the areas that hold it: 'Paris, France' or 'Paris France'."""
    yield text, []
    name, *areas = text.replace("(", ",").split(",")
    if areas := [area for area in areas if search_key(area)]:
        yield name, areas
    words = name.split()
    for count in range(len(words) - 1, max(len(words) - 5, 0), -1):
        yield " ".join(words[:count]), [" ".join(words[count:]), *areas]


def _weighed(text: str) -> list[tuple[Town, int]]:
    for name, areas in _readings(text):
        found = _with_names_between(search_key(name), search_key(name), 100)
        if inside := [(town, weight) for town, weight in found if all(map(town.lies_in, areas))]:
            return inside
    return []


def named(text: str) -> list[Town]:
    """All that have this name, the likeliest first."""
    return _own_names_first([town for town, _ in _weighed(text)], text)


def _own_names_first(found: list[Town], text: str) -> list[Town]:
    return sorted(found, key=lambda town: not _has_the_name(town, text))


def _has_the_name(town: Town, text: str) -> bool:
    return search_key(text).startswith(search_key(town.name))


@lru_cache(maxsize=2000)
def meant_by(text: str) -> tuple[Town, ...]:
    """The town of this name, or the several of like size."""
    found = _weighed(text)
    if not found:
        return ()
    first, heaviest = found[0]
    is_plain = not first.stands_at and _has_the_name(first, text)
    rivals = [
        town
        for town, weight in found
        if CLEARLY_LARGER * weight >= heaviest
        or (not is_plain and town.population >= NOTABLE_PEOPLE and _has_the_name(town, text))
    ]
    return tuple(_own_names_first(rivals, text))


def region_for(place: Place) -> Town | None:
    """The region or island that a place is named after and stands for, if it is one."""
    if place.point not in _points_of_regions():
        return None
    return next((town for town in meant_by(place.name) if town.stands_at and town.point == place.point), None)


@cache
def _points_of_regions() -> set[tuple]:
    return set(_rows("SELECT lat, lon FROM towns WHERE stands_at IS NOT NULL"))


def beginning_with(text: str, count: int) -> list[Town]:
    """For a text that is still being typed, such as 'nairo' or 'Madrid, Sp'."""
    name, _, area = text.partition(",")
    if not (key := search_key(name)):
        return []
    if not (start := search_key(area.split(",")[0])):
        found = [town for town, _ in _with_names_between(key, key + _LAST_LETTER, count)]
        return (
            sorted(found, key=lambda town: not search_key(town.name).startswith(key)) or named(text)[:count]
        )

    def areas(town: Town) -> list[str]:
        return [search_key(town.region), search_key(countries.by_code()[town.country].name)]

    partly = [town for town in named(name) if any(one.startswith(start) for one in areas(town))]
    return list(dict.fromkeys([*named(text), *partly]))[:count]


def spelt_like(text: str, count: int) -> list[Town]:
    """Within the country or region that is typed after a comma, if one is."""
    typed, *areas = text.split(",")
    key = search_key(typed)
    query = "SELECT DISTINCT key FROM names WHERE key BETWEEN ? AND ? AND abs(length(key) - ?) < 3"
    keys = [row[0] for row in _rows(query, key[:1], key[:1] + _LAST_LETTER, len(key))] if key else []
    close = [
        one
        for name in difflib.get_close_matches(key, keys, 10, 0.8)
        for one in _with_names_between(name, name, 20 if areas else 1)
        if all(map(one[0].lies_in, filter(search_key, areas)))
    ]
    return list(dict.fromkeys(town for town, _ in sorted(close, key=lambda one: -one[1])))[:count]


def with_id(number: int) -> Town:
    for row in _rows("SELECT * FROM towns WHERE id = ?", number):
        return Town(*row)
    raise NotFoundError(f"There is no town with the number {number}.")


def within(south: float, north: float, west: float, east: float, count: int) -> list[Town]:
    """The most prominent in a box, which may cross 180°."""
    start = (west + 180) % 360 - 180
    width = east - west
    query = """
        SELECT * FROM towns
        WHERE stands_at IS NULL AND lat BETWEEN ? AND ? AND (lon BETWEEN ?3 AND ?4 OR lon + 360 BETWEEN ?3 AND
        ?4)
        ORDER BY prominence DESC LIMIT ?5"""
    return [Town(*row) for row in _rows(query, south, north, start, start + width, count)]


@lru_cache(maxsize=2000)
def at(lat: float, lon: float) -> Town | None:
    """The town whose centre this is, to about a kilometre."""
    return next(iter(within(lat - 0.01, lat + 0.01, lon - 0.01, lon + 0.01, 1)), None)


def located_if_clear(place: Place) -> Place:
    """A place that has only a name gets the position of its town, if the name means just one."""
    found = () if place.point or place.country else meant_by(place.name)
    return place._replace(point=found[0].point) if len(found) == 1 else place


def located(place: Place) -> Place:
    place = located_if_clear(place)
    if place.point or place.country:
        return place
    if found := meant_by(place.name):
        listed = "; ".join(f"{town.label} ({describe_point(*town.point)})" for town in found[:MOST_LISTED])
        raise AmbiguousPlaceError(
            f"{place.name} could be {listed}{'; and more' if found[MOST_LISTED:] else ''}.",
            f"Write it in full, as '{found[0].label}', or give its position.",
        )
    hint = "".join(f" Did you mean {town.label}?" for town in spelt_like(place.name, 1))
    raise NotFoundError(
        f"There is no town or country called {place.name!r}.{hint}",
        f"For a smaller place, give its position: '{place.name}=LAT,LON'.",
    )
