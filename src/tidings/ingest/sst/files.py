"""SST months from local files: netCDF in any layout, and JMA's text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

from tidings.concepts.months import Month
from tidings.errors import InputError, NotPublishedError, TidingsError
from tidings.ingest.integrity import is_netcdf, refuse_non_data
from tidings.ingest.netcdf import Field, open_field
from tidings.ingest.records import SstMonth
from tidings.ingest.sst import products
from tidings.ingest.sst.checks import SstChecker

VARIABLES = ("sst", "tos", "sea_surface_temperature", "analysed_sst")
MAX_FILES = 10_000
POINTS_AT_ONCE = 10**6
_JMA_LAT = np.arange(-89.5, 90)
_JMA_LON = np.arange(0.5, 360)


@contextmanager
def _open_sst(path: Path, name: str) -> Iterator[Field]:
    with open_field(path, VARIABLES, name) as field:
        faults = []
        if field.is_climatology:
            faults.append("a climatology (long-term means), not a series of months")
        if re.search(r"\bCOBE(-SST)? Sea Surface", field.description):
            faults.append("COBE version 1, not COBE-SST2")
        if field.is_daily:
            faults.append("a daily map, not a monthly mean")
        if not field.is_global:
            faults.append(_what_is_absent(field))
        if faults:
            raise InputError(f"{name} is {'; it is also '.join(faults)}. Use Datasets/COBE2/sst.mon.mean.nc.")
        yield field


def _what_is_absent(field: Field) -> str:
    gaps = np.diff(field.lon, append=field.lon[0] + 360)
    if field.lon.size > 8 and round(gaps.max() / gaps.min()) == 2:
        return f"incomplete: one longitude, {(field.lon[gaps.argmax()] + gaps.min()) % 360:g}°E, is absent"
    return f"a regional subset ({field.lat.size} × {field.lon.size} points), not a global map"


def _read_jma(path: Path, name: str) -> tuple[Month, np.ndarray]:
    refuse_non_data(path, name)
    with path.open("rb") as file:
        header, *rows = file.read(2**20).rstrip().splitlines()
    if not (stamp := re.fullmatch(rb"\s*(\d{4}) *(0?[1-9]|1[0-2])\s*", header)):
        raise InputError(f"{name} is neither netCDF nor JMA's SST text.")
    try:
        tenths = np.frombuffer(b"".join(row.rstrip() for row in rows), "S3").astype(int).reshape(180, 360)
    except ValueError:
        raise InputError(f"{name} is cut off or damaged: JMA's text has 180 rows of 360 values.") from None
    return Month.of(int(stamp[1]), int(stamp[2])), np.where(tenths == 999, np.nan, tenths / 10)[::-1]


def _maps(field: Field, steps: list[int]) -> Iterator[np.ndarray | InputError]:
    """Consecutive steps are read together.

    If that fails they are read apart, so that damage costs one month.
    """
    size = max(POINTS_AT_ONCE // (field.lat.size * field.lon.size), 1)
    for _, run in groupby(enumerate(steps), lambda pair: (pair[1] - pair[0], pair[0] // size)):
        block = [step for _, step in run]
        try:
            yield from field.read(slice(block[0], block[-1] + 1))
        except InputError as error:
            yield from [error] if len(block) == 1 else (next(_maps(field, [step])) for step in block)


def _differ(one: SstMonth | TidingsError, other: SstMonth | TidingsError) -> bool:
    return isinstance(one, SstMonth) and isinstance(other, SstMonth) and one.digest != other.digest


class SstFiles:
    """The months in a file or a folder. `name` stands in for the path of a download.

    `known` gives the month of each map that was seen before, by its digest, so that a repeat is refused.
    """

    def __init__(self, path: Path, name: str = "", known: Mapping[str, Month] | None = None) -> None:
        self.path = path
        self.name = name or path.resolve().name
        self.refusals: list[str] = []
        self._known = dict(known or {})
        self._unreadable: list[InputError] = []

    def _name_of(self, path: Path) -> str:
        return self.name if path == self.path else path.name

    def _paths(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        paths = [
            path
            for path in sorted(self.path.rglob("[!.]*"))
            if re.fullmatch(r".*\.(nc4?|cdf|netcdf)|cobe.*\.txt", path.name.lower())
        ]
        if not 0 < len(paths) <= MAX_FILES:
            raise InputError(f"{self.path} has {len(paths)} SST files (*.nc); it needs 1 to {MAX_FILES:,}.")
        return paths

    @cached_property
    def _index(self) -> dict[Month, dict[Path, int]]:
        """For each month, the files that have it and its step in each."""
        index: dict[Month, dict[Path, int]] = {}
        for path in self._paths():
            try:
                if is_netcdf(path):
                    with _open_sst(path, self._name_of(path)) as field:
                        months = field.months
                else:
                    months = [_read_jma(path, self._name_of(path))[0]]
            except InputError as error:
                self._unreadable.append(error)
                continue
            for step, month in enumerate(months):
                index.setdefault(month, {})[path] = step
        if not index:
            raise self._unreadable[0] if self._unreadable else InputError(f"{self.name} holds no months.")
        return index

    def months(self) -> list[Month]:
        """All the months. An unreadable file might hold more, so it is an error."""
        months = sorted(self._index)
        if self._unreadable:
            raise self._unreadable[0]
        return months

    def newest(self) -> Month:
        """The newest month that has ended. If none has, reading the one returned says so."""
        months = self.months()
        ended = [month for month in months if month < Month.current()]
        if ended and ended != months:
            self.refusals.append(f"{self.name} has a map of {months[-1]}, a month that has not ended.")
        return (ended or months)[-1]

    def for_many(self, months: Sequence[Month]) -> SstFiles:
        _ = self._index
        return self

    def read(self, months: Sequence[Month]) -> Iterator[SstMonth | TidingsError]:
        """Each month's map, or the reason why there is none. A file is opened once for many maps."""
        for (holders, _), group in groupby(
            months, lambda month: (tuple(self._index.get(month, ())), month // 120)
        ):
            wanted = list(group)
            if not holders:
                yield from map(self._absent, wanted)
                continue
            for first, *others in zip(*(self._read_file(path, wanted) for path in holders), strict=True):
                if any(_differ(first, other) for other in others):
                    names = " and ".join(path.name for path in holders)
                    yield InputError(f"{names} hold different maps of the same month. Remove one of them.")
                else:
                    yield self._unless_repeated(first) if isinstance(first, SstMonth) else first

    def at_hand(self, months: Sequence[Month]) -> list[SstMonth]:
        return [sst for sst in self.read(months) if isinstance(sst, SstMonth)]

    def _unless_repeated(self, sst: SstMonth) -> SstMonth | InputError:
        original = self._known.setdefault(sst.digest, sst.month)
        if original == sst.month:
            return sst
        return InputError(f"{sst.source}, {sst.month}: the map is a copy of that of {original}.")

    def _absent(self, month: Month) -> TidingsError:
        held = sorted(self._index)
        span = f"only {held[0]}" if len(held) == 1 else f"months from {held[0]} to {held[-1]}"
        message = f"{self.name} does not have {month}: it holds {span}."
        if self._unreadable:
            return InputError(f"{message} {self._unreadable[0]}")
        return NotPublishedError(message)

    def _read_file(self, path: Path, months: list[Month]) -> list[SstMonth | TidingsError]:
        name = self._name_of(path)
        if not is_netcdf(path):
            month, celsius = _read_jma(path, name)
            try:
                values = SstChecker(_JMA_LAT, _JMA_LON, "degC", name)(celsius, month)
            except InputError as error:
                return [error]
            return [SstMonth(month, values, (products.COBE2,), name, fallback=True)]
        results: list[SstMonth | TidingsError] = []
        with _open_sst(path, name) as field:
            check = SstChecker(field.lat, field.lon, str(field.attrs.get("units", "")), name)
            named = products.named_by(field)
            for month, native in zip(
                months, _maps(field, [self._index[month][path] for month in months]), strict=True
            ):
                try:
                    if isinstance(native, InputError):
                        raise native
                    values = check(native, month)
                    found = named or (products.by_land_mask(field.lat, field.lon, check.present),)
                    results.append(SstMonth(month, values, found, name))
                except InputError as error:
                    results.append(error)
        return results
