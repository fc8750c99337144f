"""Fetching weather stations' reports, and verifying each town against its own station."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
from sqlalchemy import func, select

from tidings.concepts import predictands
from tidings.concepts.months import Month
from tidings.concepts.predictands import PREDICTANDS, TEMPERATURE, Predictand
from tidings.concepts.units import UNITS
from tidings.errors import InputError, UnavailableError
from tidings.geography import stations
from tidings.ingest import addresses, download
from tidings.ingest.observed import climat, station_checks
from tidings.ingest.observed.reader import read_observed
from tidings.ingest.readings import Request
from tidings.service.sources import FIRST_TRAINING_MONTH, ObservedSource
from tidings.store.database import schema
from tidings.store.files import station_outcomes
from tidings.store.home import Home
from tidings.urls import is_url, public_name

log = logging.getLogger(__name__)
# Late reports and corrections still arrive for this many of the newest months.
MONTHS_READ_AGAIN = 3
MAX_MONTH_BYTES = 2**24
# If more than this share of a file cannot be right, it holds something else. It takes some values to tell.
MOST_REJECTED = 0.5
FEWEST_TO_REFUSE = 12


def address(source: ObservedSource) -> str | None:
    """What the settings name; or DWD, unless the command or the settings name sources of their own."""
    home = source.home
    if own := home.locate(home.settings.sources.stations):
        return own
    return None if source.named or not source.may_fetch or home.settings.names_sources else addresses.CLIMAT


def verify(source: ObservedSource, named: str | None, predictand: str | None) -> str:
    """Returns what was done, if anything. What was read before a fault is stored."""
    home = source.home
    forecasts = schema.forecasts.c
    query = select(func.min(forecasts.sst_month)).where(forecasts.station.is_not(None))
    first = home.database.rows(query)[0][0]
    if not (first or named):
        return ""
    if not (origin := named or address(source)):
        return "Towns are verified against their weather stations: name their reports with --stations."
    read = list[climat.Reports]()
    try:
        read.extend(_read(source, origin, Month.parse(first) if first else Month.current(), predictand))
    finally:
        rejected = _store(home, read, public_name(origin) if is_url(origin) else Path(origin).name)
        with home.lock(), home.database.writing() as connection:
            added, revised = station_outcomes.fill(home, connection)
    left_out = f" {rejected:,} reports cannot be right, and are left out." if rejected else ""
    return f"Observed at stations: {added} new, {revised} revised.{left_out}"


def measured(home: Home, origin: str, predictand: Predictand) -> station_outcomes.Measured:
    """All the sound reports of a file, folder or URL. Nothing is stored. Rainfall is in mm."""
    source = ObservedSource(home, unit=UNITS[predictand.units] if predictand.is_total else None)
    read = _read(source, origin, climat.FIRST_MONTH, predictand.name, lacking_only=False)
    tables = [reports[predictand.name] for reports in read if predictand.name in reports]
    if not tables:
        raise InputError(
            f"{public_name(origin) if is_url(origin) else origin} has no reports of {predictand.name}."
        )
    return station_outcomes.Measured(station_checks.screened(pd.concat(tables), predictand), predictand)


def _store(home: Home, read: Sequence[climat.Reports], name: str) -> int:
    """Returns how many values were rejected."""
    if not read:
        return 0
    known = {}
    given = sound = 0
    for predictand in (PREDICTANDS[one] for one in read[0]):
        table = pd.concat([reports[predictand.name] for reports in read])
        screened = station_checks.screened(table[table.index < Month.current()], predictand)
        known[predictand] = table.loc[screened.index, screened.columns]
        given += int(known[predictand].count().sum())
        sound += int(screened.count().sum())
    if not given:
        raise InputError(
            f"{name} has no report of a known station for a month that has ended.",
            "Give DWD's CLIMAT files, or a table whose series are named by WMO number, as WMO63740.",
        )
    if given - sound > max(MOST_REJECTED * given, FEWEST_TO_REFUSE):
        raise InputError(
            f"Most values in {name} are unlike their stations' {' and '.join(read[0])}.",
            "Check its units, and --predictand.",
        )
    with home.lock():
        for predictand, table in known.items():
            if not table.empty:
                station_outcomes.add(home, predictand, table)
    return given - sound


def _read(
    source: ObservedSource, origin: str, first: Month, predictand: str | None, *, lacking_only: bool = True
) -> Iterator[climat.Reports]:
    """From a URL of a folder, the months that are lacking. From anything else, all that it holds."""
    if is_url(origin) and not Path(urlsplit(origin).path).suffix:
        stored = station_outcomes.load(source.home, TEMPERATURE).reports.index
        yield from _fetched(origin, first, set(stored if lacking_only else ()))
        return
    path = download.local_copy(origin, source.home.cache)
    paths = sorted(one for one in path.iterdir() if one.is_file()) if path.is_dir() else [path]
    if raw := list(filter(climat.holds_reports, paths)):
        yield {name: table for name, table in climat.read(raw).items() if predictand in (None, name)}
    else:
        yield _of_table(source, path, predictands.named(predictand or TEMPERATURE.name))


def _of_table(source: ObservedSource, path: Path, predictand: Predictand) -> climat.Reports:
    """Any file of observations whose series are named by their stations' ids."""
    if predictand not in stations.PREDICTANDS:
        raise InputError(f"Stations have normals of temperature and rainfall, and not of {predictand.name}.")
    request = Request(FIRST_TRAINING_MONTH, predictand, source.unit, source.variable, layout=source.layout)
    observed = read_observed(path, request)
    if observed.period_months > 1:
        raise InputError(f"{path.name} holds seasons. Give the stations' months.")
    ids = [stations.id_from(name) for name in observed.sites]
    table = pd.DataFrame(observed.values, observed.months, ids)
    return {predictand.name: table.loc[:, ~table.columns.duplicated()]}


def _fetched(folder: str, first: Month, have: set[int]) -> Iterator[climat.Reports]:
    """A month that the host lacks, or that is damaged, stops no other. It is asked for again next time."""
    last = Month.current().plus(-1)
    parts = urlsplit(folder)
    for month in max(first.plus(1), climat.FIRST_MONTH).through(last):
        if month in have and month <= last - MONTHS_READ_AGAIN:
            continue
        url = parts._replace(path=f"{parts.path.rstrip('/')}/{climat.file_name(month)}").geturl()
        if (text := _text_at(url)) is None:
            continue
        reports = climat.parse(text.splitlines())
        if month in reports[TEMPERATURE.name].index:
            yield {name: table.loc[[month]] for name, table in reports.items()}
        else:
            log.warning("%s holds no CLIMAT reports of %s.", public_name(url), month)


def _text_at(url: str) -> str | None:
    with download.get(url, accept=(404,)) as reply:
        if reply.status_code == 404:
            return None
        content = bytearray()
        for piece in download.body(reply):
            content += piece
            if len(content) > MAX_MONTH_BYTES:
                raise UnavailableError(f"{public_name(url)} is too large for a month of reports.")
        return content.decode(errors="replace")
