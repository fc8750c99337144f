"""Places from a CSV file of names and positions. Light to import."""

import csv
import re
from pathlib import Path

from tidings.errors import InputError
from tidings.geography.places import Place, clean_name, name_key, parse_point

MAX_BYTES = 2**20
MAX_SITES = 1000
_TITLES = (
    ("name", "sitename", "stationname", "site", "station", "place", "town", "city", "location", "id"),
    ("lat", "latitude"),
    ("lon", "long", "lng", "longitude"),
)


def _columns(row: list[str]) -> list[int] | None:
    """Of the name, the latitude and the longitude, if this is the header."""
    keys = [re.sub(r"\(.*|[\W_]", "", cell.lower()) for cell in row]
    found = [next((keys.index(title) for title in titles if title in keys), -1) for titles in _TITLES]
    return None if -1 in found else found


def read_places(path: Path) -> list[Place]:
    if not path.is_file():
        raise InputError(f"There is no file of sites at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is over 1 MB, which is too large for a list of sites.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(
            f"{path.name} is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'."
        ) from None
    for top, line in enumerate(lines):
        for separator in ",;\t|":
            header = next(csv.reader([line], delimiter=separator), [])
            if columns := _columns(header):
                rows = csv.reader(lines[top + 1 :], delimiter=separator, skipinitialspace=True)
                return _places(dict(enumerate(rows, top + 2)), columns, len(header), path.name)
    raise InputError(f"{path.name} has no header. Title its columns name, lat and lon.")


def _in_full(angle: str) -> str:
    """A spreadsheet may write 5.991E+01, in which the E is not east."""
    return f"{float(angle):f}" if re.fullmatch(r"[-+]?\d+\.?\d*[eE][-+]?\d\d?", angle) else angle


def _unquoted(cell: str) -> str:
    """Without single quotes around it, or a spreadsheet's apostrophe before a number or a sign."""
    return re.sub(r"^'(.*)'$|^'(?=[-+=@.\d])", r"\1", cell.strip())


def _places(rows: dict[int, list[str]], columns: list[int], width: int, name: str) -> list[Place]:
    places: dict[str, Place] = {}
    for line, row in rows.items():
        if not any(map(str.strip, row)) or re.fullmatch(r"#(\D.*)?|totals?", row[0], re.I) or _columns(row):
            continue
        try:
            if len(row) <= max(columns) or any(map(str.strip, row[width:])):
                raise InputError(f"It has {len(row)} values under {width} titles.")
            site, lat, lon = (_unquoted(row[at]) for at in columns)
            place = Place(clean_name(site), parse_point(f"{_in_full(lat)}; {_in_full(lon)}"))
            if places.setdefault(name_key(place.name), place) != place:
                raise InputError(f"{place.name} is listed twice.")
        except InputError as error:
            raise InputError(f"{name}, line {line}: {error}") from None
    if not 0 < len(places) <= MAX_SITES:
        raise InputError(f"{name} has {len(places):,} sites. Give 1 to {MAX_SITES:,}.")
    return list(places.values())
