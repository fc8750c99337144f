"""Files of IRI's Climate Predictability Tool, version 10: stations or grids, of months or of seasons."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.errors import InputError
from tidings.geography.places import clean_name, name_key
from tidings.ingest import titles
from tidings.ingest.declarations import Layout
from tidings.ingest.observed.tables import layouts, sheets
from tidings.ingest.readings import Readings, Request

HEAD_BYTES = 2**18
MAX_GRID_BYTES = 200 * 2**20
_EPOCH = Month.of(1960, 1)


class Block(NamedTuple):
    """A line of tags, with those that it inherits from the blocks before it, and the table under it."""

    tags: dict[str, str]
    body: str
    has_own_start: bool


def is_cpt(head: str) -> bool:
    return head.lstrip('"\r\n ').startswith("xmlns:cpt")


def _head(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(HEAD_BYTES)


def is_grid(path: Path) -> bool:
    return is_cpt(head := _head(path)) and bool(re.search(r"cpt:row=[XY]\b", head))


def has_starts(path: Path) -> bool:
    return "cpt:S=" in _head(path)


def _with_tabs(text: str) -> str:
    """A spreadsheet may have saved it with quotes, and with commas or semicolons between the cells."""
    last_line = text.strip().rpartition("\n")[2]
    if not (separator := next((mark for mark in "\t;," if mark in last_line), None)):
        return text
    rows = csv.reader(text.splitlines(), delimiter=separator)
    return "".join((", " if row and "=" in row[0] else "\t").join(row) + "\n" for row in rows)


def _blocks(text: str, name: str) -> Iterator[Block]:
    _, *parts = re.split(r"^(cpt:\w+=.*)\n", _with_tabs(text), flags=re.M)
    tags: dict[str, str] = {}
    for line, body in zip(parts[::2], parts[1::2], strict=True):
        tags = tags | {tag: value.strip() for tag, value in re.findall(r"cpt:(\w+)=([^,]*)", line)}
        if "field" in tags:
            yield Block(tags, body, "cpt:S=" in line)
    if "field" not in tags:
        raise InputError(f"{name} has no line that begins with cpt:field=. Export it from CPT again.")


def _observed(blocks: list[Block], name: str) -> list[Block]:
    if any(block.tags.keys() & {"C", "S", "ncats"} for block in blocks):
        raise InputError(
            f"{name} is a CPT forecast.",
            "Give a file of observations. A dynamical model's grids go to --guidance.",
        )
    return blocks


def _period(date: str, name: str) -> Period:
    try:
        return Period.parse(date)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def read_stations(text: str, name: str, request: Request) -> Readings:
    described = {
        titles.read(block.tags["field"])._replace(unit=units.meant_by(block.tags.get("units", ""))): block
        for block in _observed(list(_blocks(text, name)), name)
    }
    (title,) = request.choose(list(described), name, one=True)
    tags, body, _ = described[title]
    if "units" in tags and not (title.unit or request.unit):
        raise InputError(
            f"{name} is in {tags['units']!r}, which is not a unit that Tidings knows. Give "
            f"--units, as one of {units.choices(request.predictand.units)}."
        )
    separator = "\t" if "\t" in body else " "
    names = re.search(r"^cpt:name\b.?(.*)\n", body, re.M | re.I)
    table = body.replace(names[0], "") if names else body
    sheet = sheets.read(io.StringIO(f"\nmonth{separator}{table.lstrip(separator + ' ')}"), name, Layout())
    found = layouts.read(sheet, replace(request, variable=None, layout=Layout()))
    renamed = _station_names(sheet.header[1:], names[1].split(separator), request) if names else {}
    return replace(
        found,
        table=found.table.mask(found.table == float(tags.get("missing", "nan"))).rename(columns=renamed),
        positions={renamed.get(site, site): point for site, point in found.positions.items()},
        layout="IRI CPT v10 stations",
        unit=title.unit,
        description=title.text,
        period_months=found.period_months or 1,
    )


def _station_names(ids: list[str], names: list[str], request: Request) -> dict[str, str]:
    """By their ids. A model of 0.2.0 knows its stations by their ids, so for such a model they stay."""
    names += [""] * (len(ids) - len(names))
    if any(names[len(ids) :]):
        return {}
    counts = Counter(map(name_key, names))
    renamed = {
        station: clean_name(name if counts[name_key(name)] == 1 else f"{name} ({station})")
        for station, name in zip(ids, names, strict=False)
        if name.strip() not in ("", station)
    }
    return renamed if not request.domain or renamed.keys().isdisjoint(request.domain.names) else {}


def grid_blocks(path: Path, name: str) -> list[Block]:
    if path.stat().st_size > MAX_GRID_BYTES:
        raise InputError(f"{name} is over {MAX_GRID_BYTES >> 20} MB. Give large records as netCDF.")
    return list(_blocks(path.read_text(encoding="utf-8-sig", errors="replace"), name))


def read_grids(path: Path) -> xr.Dataset:
    by_field: dict[str, list[Block]] = {}
    for block in _observed(grid_blocks(path, path.name), path.name):
        by_field.setdefault(block.tags["field"], []).append(block)
    return as_dataset(by_field.values(), path.name)


def as_dataset(fields: Iterable[list[Block]], name: str) -> xr.Dataset:
    """Each field's blocks as a CF variable, with the bounds of its periods."""
    try:
        return xr.merge([_field(blocks, name) for blocks in fields], join="exact", compat="equals")
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{name} is cut short, or its grids differ in their dates or size ({error}). Export it again."
        ) from None


def _field(blocks: list[Block], name: str) -> xr.Dataset:
    tags = blocks[0].tags
    maps = []
    for block in blocks:
        header, *lines = block.body.replace(",", ".").strip().splitlines()
        table = np.loadtxt(lines, ndmin=2).reshape(int(block.tags["nrow"]), -1)
        maps.append(
            np.where(np.isclose(table, float(block.tags.get("missing", "nan"))), np.nan, table)[:, 1:]
        )
    periods = [_period(block.tags["T"], name) for block in blocks]
    edges = np.array([(period.first, period.last + 1) for period in periods]) - _EPOCH
    time = {"units": f"months since {_EPOCH}-01", "bounds": "T_bounds"}
    about = {"long_name": tags["field"], "units": tags.get("units", "")}
    return xr.Dataset(
        {
            tags["field"]: (("T", tags["row"], tags["col"]), np.stack(maps), about),
            "T_bounds": (("T", "end"), edges),
        },
        {
            "T": ("T", edges.mean(1), time),
            tags["row"]: table[:, 0],
            tags["col"]: np.array(header.split(), float),
        },
    )
