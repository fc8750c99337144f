"""Observations from any supported file or folder."""

import gzip
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from tidings.concepts import units
from tidings.errors import InputError
from tidings.geography.areas import Kind
from tidings.ingest import netcdf
from tidings.ingest.integrity import GZIP_ERRORS, damaged, is_netcdf, refuse_non_data
from tidings.ingest.observed import averaging, conversion, cpt, grids, seasons, stations, texts
from tidings.ingest.observed.daily import is_daily, is_dekadal
from tidings.ingest.observed.tables import layouts, sheets, workbooks
from tidings.ingest.readings import Readings, Request, WrongQuantityError
from tidings.ingest.records import Observed

MAX_TEXT_BYTES = 200 * 2**20
MAX_SERIES = 5_000


def read_observed(root: Path, request: Request) -> Observed:
    name = root.resolve().name
    found = seasons.settled(_readings(root, name, request), request.seasons, name)
    observed = conversion.convert(found, request, name)
    areas = list(request.domain.areas.values()) if request.domain else []
    if found.domain:
        reason = "absent: the grid spans too little of it, or has no values there"
        lacking = [region.name for region in request.regions if region.name not in found.domain.areas]
        observed = replace(observed, left_out=dict.fromkeys(lacking, reason))
    else:
        observed = averaging.with_means(observed, [one for one in areas if one.kind == Kind.REGION])
        observed = averaging.with_regions(observed, request.regions)
    if request.only_regions:
        observed = averaging.only_regions(observed, request.regions)
    return averaging.with_means(observed, [area for area in areas if area.kind == Kind.GROUP])


def files_in(root: Path, scratch: Path) -> list[Path]:
    """A file, or those of a folder that may hold data. Any that is gzipped is unpacked into `scratch`."""
    paths = [root] if root.is_file() else sorted(path for path in root.glob("[!.~]*") if path.is_file())
    return [
        _unpacked(path, scratch)
        for path in paths
        if path == root or path.suffix.lower() not in (".md", ".pdf", ".png")
    ]


def _readings(root: Path, name: str, request: Request) -> Readings:
    with tempfile.TemporaryDirectory() as scratch:
        paths = files_in(root, Path(scratch))
        if maps := [path for path in paths if (netcdf.has_maps if is_netcdf(path) else cpt.is_grid)(path)]:
            return grids.read(maps, name, request)
        # A workbook beside text files is taken for their source, and is not read twice.
        paths = [path for path in paths if not workbooks.is_workbook(path)] or paths
        parts = [part for path in paths for part in _parts_of(path, request)]
    found = [part for part in parts if isinstance(part, Readings)]
    if not found:
        errors = [part for part in parts if isinstance(part, InputError)]
        raise min(
            errors,
            key=lambda error: isinstance(error, sheets.NoDataError),
            default=InputError(f"{name} has no files."),
        )
    unread = [part for part in parts if isinstance(part, sheets.NoDataError)]
    remarks = [f"{error.cause} It is left out." for error in unread]
    remarks += dict.fromkeys(remark for part in found for remark in part.remarks)
    return replace(_joined(found, name), remarks=tuple(remarks))


def _unpacked(path: Path, scratch: Path) -> Path:
    refuse_non_data(path, path.name)
    if not workbooks.is_workbook(path) and zipfile.is_zipfile(path) and not is_netcdf(path):
        raise InputError(f"{path.name} is a zip file. Unzip it, and give what is inside.")
    if path.suffix != ".gz":
        return path
    try:
        with gzip.open(path) as packed, (scratch / path.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
    except GZIP_ERRORS:
        raise damaged(path.name) from None
    return scratch / path.stem


def _parts_of(path: Path, request: Request) -> Iterator[Readings | InputError]:
    """The readings of each table in a file.

    A table of another quantity, or a sheet of notes, gives an error that is raised only if no table is
    usable.
    """
    if is_netcdf(path):
        with netcdf.open_dataset(path, path.name) as dataset:
            yield stations.read(dataset, path, request)
        return
    is_workbook = workbooks.is_workbook(path)
    limit = workbooks.MAX_BYTES if is_workbook else MAX_TEXT_BYTES
    if path.stat().st_size > limit:
        raise InputError(f"{path.name} is over {limit >> 20} MB. Give large records as netCDF.")
    for name, stem, caption, file in (
        workbooks.sheets_of(path)
        if is_workbook
        else [(path.name, path.stem, "", path.open(encoding="utf-8-sig"))]
    ):
        try:
            with file:
                yield _read_text(file, name, stem, caption, request)
        except UnicodeDecodeError:
            raise InputError(f"{name} is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'.") from None
        except (WrongQuantityError, sheets.NoDataError) as error:
            if isinstance(error, sheets.NoDataError) and not is_workbook:
                raise
            yield error


def _read_text(file: TextIO, name: str, stem: str, caption: str, request: Request) -> Readings:
    head = file.read(2000)
    file.seek(0)
    if texts.is_berkeley(head):
        return texts.read_berkeley(file.read(), name, request)
    if texts.is_climdiv(head):
        return texts.read_climdiv(file.read(), name, request)
    if cpt.is_cpt(head):
        return cpt.read_stations(file.read(), name, request)
    return layouts.read(sheets.read(file, name, request.layout, caption), request, stem)


def _joined(parts: list[Readings], name: str) -> Readings:
    table = pd.concat([part.table for part in parts], axis=1, sort=True)
    if table.columns.has_duplicates:  # a series may be split over sheets or files by its years
        by_name = table.T.groupby(level=0, sort=False)
        overlaps = by_name.count().max(axis=1) > 1
        if overlaps.any() or any(part.normals is not None for part in parts):
            raise InputError(
                f"{name} has two series called {overlaps.idxmax()!r} for the same months. Rename "
                "one, or remove it."
            )
        table = by_name.first().T
    if table.shape[1] > MAX_SERIES:
        raise InputError(f"{name} has {table.shape[1]:,} series, and the limit is {MAX_SERIES:,}.")
    kinds = {
        (part.unit or units.UNITS["C"], is_daily(part.table), is_dekadal(part.table), part.period_months or 1)
        for part in parts
    }
    if len(kinds) > 1:
        raise InputError(
            f"{name} mixes units, or days, dekads, months and seasons. Give every series in the same way."
        )
    normals = [part.normals for part in parts if part.normals is not None]
    return replace(
        parts[0],
        table=table,
        longer_period=max(part.longer_period for part in parts),
        positions={site: point for part in parts for site, point in part.positions.items()},
        normals=np.hstack(normals) if len(normals) == len(parts) else None,
    )
