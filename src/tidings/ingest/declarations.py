"""What a user says of a table's layout, where the file does not show it. Light to import."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tidings.concepts.months import NAMES
from tidings.errors import InputError

LAST_HEADER_ROW = 10_000
NO_SITE_COLUMN = "none"


class Layout(NamedTuple):
    """`columns` are titles that replace the file's. A column is named by its title, or its number from 1."""

    header_row: int | None = None
    columns: tuple[str, ...] = ()
    date_columns: tuple[str, ...] = ()
    site_column: str | None = None

    def over(self, other: Layout) -> Layout:
        """With the other's value for whatever this one leaves unsaid."""
        return Layout._make(own or fallback for own, fallback in zip(self, other, strict=True))


def _listed(typed: str | Sequence[object]) -> list[str]:
    parts = typed if isinstance(typed, list | tuple) else re.split("[,;]", str(typed))
    return [str(part).strip() for part in parts]


def column_titles(typed: str | Sequence[object]) -> tuple[str, ...]:
    """'Jan-Dec' stands for twelve titles. An empty one leaves its column out."""
    titles: list[str] = []
    for title in _listed(typed):
        titles += NAMES if title.lower() == "jan-dec" else [title or f"unnamed {len(titles) + 1}"]
    return tuple(titles)


def date_columns(typed: str | Sequence[object]) -> tuple[str, ...]:
    columns = _listed(typed)
    if not (all(columns) and len(set(columns)) == len(columns) <= 3):
        raise InputError("Name one column of dates, or those of the year, the month and perhaps the day.")
    return tuple(columns)
