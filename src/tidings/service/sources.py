"""The inputs of a job: what the command names, or else the settings, or else the providers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.concepts.predictands import Predictand
from tidings.concepts.units import Unit
from tidings.errors import InputError, TidingsError, UnavailableError
from tidings.ingest import addresses, download
from tidings.ingest.declarations import Layout
from tidings.ingest.observed.reader import read_observed
from tidings.ingest.readings import Request
from tidings.ingest.records import Observed, SstRecord
from tidings.ingest.sst.files import SstFiles
from tidings.ingest.sst.providers import Providers
from tidings.ingest.sst.source import open_source, read_record
from tidings.store.database import queries
from tidings.store.home import Home
from tidings.urls import is_url

log = logging.getLogger(__name__)
# Both records reach further back, but ships measured little of the ocean before this.
FIRST_TRAINING_MONTH = Month.of(1950, 1)
# A provider may take back its newest months. A file that loses more has been cut short.
MOST_MONTHS_TAKEN_BACK = 2


def sst_source(home: Home, source: str | None = None, *, forecasting: bool = True) -> SstFiles | Providers:
    settings = home.settings.sources
    known = queries.known_maps(home.database) if forecasting else {}
    return open_source(source or home.locate(settings.sst), settings.addresses, home.cache, known)


def sst_record(home: Home, source: str | None, since: Month, until: Month | None = None) -> SstRecord:
    return read_record(sst_source(home, source, forecasting=False), since, until)


def _check_new_edition(request: Request, new: Path, cached: Path) -> None:
    """A download replaces a copy that can be read only if it can be read too, and has not lost its end."""
    try:
        reached = read_observed(cached, request).last_month
    except InputError:
        return
    last = read_observed(new, request).last_month
    if last < reached - MOST_MONTHS_TAKEN_BACK:
        raise InputError(f"The new {new.name} ends in {last}, though the one before it reached {reached}.")


@dataclass
class ObservedSource:
    """Observations of any predictand. Each address is fetched once, however many models read it.

    `named`, `unit`, `variable`, `guidance` and `layout` are from the command line. Without `may_fetch`, a
    provider that nobody named is read only from the cache. `refusals` describes the downloads that were too
    damaged to use.
    """

    home: Home
    named: str | None = None
    unit: Unit | None = None
    variable: str | None = None
    may_fetch: bool = True
    guidance: Sequence[str] = ()
    layout: Layout = field(default_factory=Layout)
    warnings: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    _copies: dict[str, Path | TidingsError] = field(default_factory=dict)

    def address(self, predictand: Predictand) -> str | None:
        """What the command or the settings name, if anything."""
        return self.named or self.home.locate(self.home.settings.observations_of(predictand).observed)

    def may_read_provider(self, predictand: Predictand) -> bool:
        return self.may_fetch or any(self._cached(addresses.OBSERVED[predictand.name]))

    def read(self, request: Request) -> Observed:
        """The request gains what the command or the settings say of the file."""
        predictand = request.predictand
        settings = self.home.settings.observations_of(predictand)
        own = self.address(predictand)
        routes = (own,) if own else addresses.OBSERVED.get(predictand.name)
        if routes is None:
            raise InputError(
                f"Name the observations of {predictand.name}, with --observed or in tidings.toml."
            )
        unit = self.unit
        variable = self.variable
        layout = self.layout
        if not self.named:
            layout = layout.over(settings.layout)
            unit = unit or (units.named(settings.observed_units) if settings.observed_units else None)
            variable = variable or settings.observed_variable
        request = replace(
            request, unit=unit, variable=variable, layout=layout, product=addresses.product_at(routes[0])
        )
        fetch = self.may_fetch or bool(own)
        path = self._fetched_once(routes, fetch, partial(_check_new_edition, request))
        return read_observed(path, replace(request, gauge_counts=self._gauge_counts(routes, fetch)))

    def local_copy(self, address: str) -> Path:
        return self._fetched_once([address], fetch=True)

    def _gauge_counts(self, routes: Sequence[str], fetch: bool) -> Path | None:
        """The observations can do without them."""
        if not (beside := list(filter(None, map(addresses.gauge_counts_beside, routes)))):
            return None
        try:
            return self._fetched_once(beside, fetch)
        except TidingsError as error:
            log.warning("The gauge counts are not used. %s", error)
            return None

    def _fetched_once(
        self, routes: Sequence[str], fetch: bool, check: download.ReplacementCheck | None = None
    ) -> Path:
        if routes[0] not in self._copies:
            try:
                self._copies[routes[0]] = self._copy_of(routes, fetch, check)
            except TidingsError as error:
                self._copies[routes[0]] = error
        if isinstance(path := self._copies[routes[0]], TidingsError):
            raise path
        return path

    def _cached(self, routes: Sequence[str]) -> list[Path]:
        return [copy for route in routes if (copy := download.cached_copy(route, self.home.cache))]

    def _copy_of(self, routes: Sequence[str], fetch: bool, check: download.ReplacementCheck | None) -> Path:
        """From the first route that works, or else the newest copy in the cache."""
        failure: TidingsError = UnavailableError("No observations are cached.")
        for route in routes if fetch else ():
            try:
                return download.local_copy(route, self.home.cache, check)
            except (UnavailableError, InputError) as error:
                failure = error
                if isinstance(error, InputError) and is_url(route):
                    self.refusals.append(str(error))
        if not (cached := self._cached(routes)):
            raise failure
        if fetch:
            self.warnings.append(f"{failure} The cached copy of the observations is used.")
            log.warning("%s", self.warnings[-1])
        return max(cached, key=lambda copy: copy.stat().st_mtime)
