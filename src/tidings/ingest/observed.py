"""Observed temperature from any supported file or folder."""

import gzip
import shutil
import tempfile
from pathlib import Path

from tidings.errors import InputError
from tidings.geography.domains import Domain
from tidings.ingest import observed_grids, observed_texts, spreadsheets
from tidings.ingest.integrity import GZIP_ERRORS, damaged, is_netcdf, refuse_non_data
from tidings.ingest.records import Observed
from tidings.ingest.series import Series, assemble
from tidings.months import Month
from tidings.predictands import TEMPERATURE, Predictand
from tidings.units import Units

MAX_TEXT_BYTES = 200 * 2**20


def read_observed(
    root: Path,
    *,
    first: Month,
    predictand: Predictand = TEMPERATURE,
    domain: Domain | None = None,
    units: Units | None = None,
    variable: str | None = None,
) -> Observed:
    """The series in a file or folder from the month `first` on.

    A grid is averaged over `domain`, if one is given. `units` are for files
    that do not state theirs.
    """
    name = root.resolve().name
    paths = [root] if root.is_file() else sorted(p for p in root.glob("[!.]*") if p.is_file())
    with tempfile.TemporaryDirectory() as scratch:
        paths = [_unzipped(path, Path(scratch)) for path in paths]
        if grids := [path for path in paths if is_netcdf(path)]:
            return observed_grids.read(grids, name, first, predictand, domain, variable)
        if root.is_dir():
            paths = [path for path in paths if path.suffix.lower() not in (".md", ".pdf", ".png", ".xlsx")]
        return assemble(
            [series for path in paths for series in _read_text(path, units)], name, first, predictand
        )


def _unzipped(path: Path, scratch: Path) -> Path:
    refuse_non_data(path, path.name)
    if path.suffix != ".gz":
        return path
    try:
        with gzip.open(path) as packed, (scratch / path.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
    except GZIP_ERRORS:
        raise damaged(path.name) from None
    return scratch / path.stem


def _read_text(path: Path, units: Units | None) -> list[Series]:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path.name} is over {MAX_TEXT_BYTES >> 20} MB. Give large records as netCDF.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path.name} is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'."
        ) from None
    if observed_texts.is_berkeley(text):
        return [observed_texts.read_berkeley(text, path.name)]
    if observed_texts.is_climdiv(text):
        return observed_texts.read_climdiv(text, path.name)
    return spreadsheets.read(text, path.name, units)
