"""Named places, as people type them. Light to import."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from tidings.errors import InputError
from tidings.geography import countries

MAX_NAME = 200
NO_STATION = "none"
_ANGLE = (
    r"([-+]?\d+(?:[.,]\d+)?)\s*[°º]?\s*(?:(\d+(?:\.\d+)?)['′’]\s*(?:(\d+(?:\.\d+)?)[\"″”])?)?\s*([NSEW]?)"
)


class Place(NamedTuple):
    """`point` is (latitude, longitude), and `country` the code of a whole country.

    A series that is known only by its name has neither. `station` is the id of a weather station that the
    settings name for it, or `NO_STATION`. A group has `members`, each with its weight.
    """

    name: str
    point: tuple[float, float] | None = None
    country: str | None = None
    station: str | None = None
    members: tuple[tuple[Place, float], ...] = ()


DEFAULT_PLACE = Place("Seattle", (47.61, -122.33))


def clean_name(text: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InputError(f"A site's name must be 1 to {MAX_NAME} printable characters, unlike {text[:40]!r}.")
    return name


def name_key(name: str) -> str:
    """Two names are one site if they differ only in letter case, spacing, Unicode form or a final
    full stop.
    """
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold().rstrip(".")


def by_name(places: Iterable[Place]) -> dict[str, Place]:
    """Look places up by `name_key`. Of two with one name, the later stays."""
    return {name_key(place.name): place for place in places}


def parse_point(text: str) -> tuple[float, float]:
    """Read '47.6,-122.3', '47.6°N 122.3°W', '47,6; -122,3' or degrees and minutes."""
    typed = text.strip().strip("()[]").upper().replace("−", "-").replace("–", "-")
    match = re.fullmatch(rf"{_ANGLE}\s*(?:[,;/_\s]|(?<=[NSEW]))\s*{_ANGLE}", typed)
    if not match or re.fullmatch(r"[-+]?\d+,\d+,\d+", typed):
        raise InputError(f"{text!r} is not a position. Write latitude, then longitude: 47.6,-122.3.")
    parts = [match.groups()[:4], match.groups()[4:]]
    if parts[0][3] in ("E", "W") and parts[1][3] in ("N", "S"):
        parts.reverse()
    angles = []
    for (degrees, minutes, seconds, side), sides in zip(parts, ("NS", "EW"), strict=True):
        if side not in sides or (side and degrees.startswith("-")):
            raise InputError(
                f"{text!r} is unclear. Write latitude, then longitude, with signs or with letters."
            )
        size = abs(float(degrees.replace(",", "."))) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
        angles.append(-size if degrees.startswith("-") or side in ("S", "W") else size)
    lat, lon = angles
    if abs(lat) > 90 or not -180 <= lon <= 360:
        raise InputError(f"{text!r} is off the globe. Latitude comes first, from -90 to 90; then longitude.")
    return lat, round(lon - 360, 6) if lon > 180 else lon


def named_place(text: str) -> Place:
    """A name that comes with no position is a country's, if there is such a country."""
    name = clean_name(text)
    country = countries.named(name)
    return Place(name, None, country.code if country else None)


def parse_place(text: str) -> Place:
    """Read 'NAME=LAT,LON', or a name alone. A name may itself begin with '=', or hold one."""
    name, _, position = text.rpartition("=")
    return Place(clean_name(name), parse_point(position)) if name.strip() else named_place(text)


def describe_point(lat: float, lon: float) -> str:
    east = (lon + 180) % 360 - 180
    return (
        f"{round(abs(lat), 2):g}°{'S' if lat < 0 else 'N'} {round(abs(east), 2):g}°{'W' if east < 0 else 'E'}"
    )


def cell_position(name: str) -> tuple[float, float] | None:
    """Names such as 50N_120W give their own position."""
    match = re.fullmatch(r"(\d+\.?\d*) ?([NS])[_, ]+(\d+\.?\d*) ?([EW])", name, re.I)
    if not match or float(match[1]) > 90:
        return None
    north, east = (-1 if side in "SsWw" else 1 for side in (match[2], match[4]))
    return north * float(match[1]), east * float(match[3]) % 360
