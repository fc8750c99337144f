"""The countries and territories, by name or by ISO code. Light to import."""

import csv
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tidings.text import search_key


class Country(NamedTuple):
    """`code` is that of ISO 3166, in three letters. `point` lies inside its largest part."""

    code: str
    name: str
    point: tuple[float, float]
    other_names: tuple[str, ...]

    @property
    def in_a_sentence(self) -> str:
        takes_article = r"United |Republic|Islands|Netherlands|Philippines|Bahamas|Gambia|Maldives|Comoros"
        return f"the {self.name}" if re.search(takes_article, self.name) else self.name


@cache
def by_code() -> dict[str, Country]:
    with Path(__file__).with_name("countries.csv").open(encoding="utf-8") as file:
        rows = [(row, row["names"].split("|")) for row in csv.DictReader(file)]
    return {
        row["code"]: Country(row["code"], name, (float(row["lat"]), float(row["lon"])), tuple(others))
        for row, (name, *others) in rows
    }


@cache
def _by_key() -> dict[str, Country]:
    return {
        search_key(name): one for one in by_code().values() for name in (one.code, one.name, *one.other_names)
    }


def named(name: str) -> Country | None:
    return _by_key().get(search_key(name))


def beginning_with(text: str) -> list[Country]:
    """The countries with a name that begins with this text. A code counts only if it is typed whole."""
    key = search_key(text)
    found = [one for one in by_code().values() if any(name.startswith(key) for name in _name_keys(one))]
    return list(dict.fromkeys(filter(None, [named(text), *found]))) if key else []


@cache
def _name_keys(country: Country) -> list[str]:
    return [search_key(name) for name in (country.name, *country.other_names)]
