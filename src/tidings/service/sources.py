"""The inputs of a job: what the command names, or else the settings, or else the providers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tidings import units
from tidings.errors import InputError, TidingsError, UnavailableError
from tidings.geography.domains import Domain, Stations
from tidings.geography.places import Place
from tidings.ingest import addresses, download, sst
from tidings.ingest.observed import read_observed
from tidings.ingest.readings import Request
from tidings.ingest.records import Observed, SstRecord
from tidings.ingest.sst_files import SstFiles
from tidings.months import Month
from tidings.predictands import TEMPERATURE, Predictand
from tidings.store import queries
from tidings.store.home import Home
from tidings.units import Unit

log = logging.getLogger(__name__)
# Both records reach further back, but ships measured little of the ocean before this.
FIRST_TRAINING_MONTH = Month.of(1950, 1)


def sst_source(
    home: Home, source: str | None = None, *, forecasting: bool = True
) -> SstFiles | sst.Providers:
    settings = home.settings.sources
    known = queries.known_maps(home.database) if forecasting else {}
    return sst.open_source(source or home.locate(settings.sst), settings.addresses, home.cache, known)


def sst_record(home: Home, source: str | None, since: Month, until: Month | None = None) -> SstRecord:
    return sst.read_record(sst_source(home, source, forecasting=False), since, until)


@dataclass
class ObservedSource:
    """Observations of any predictand. Each address is fetched once, however many models read it.

    `named`, `unit` and `variable` are from the command line. Without `may_fetch`, a provider that nobody
    named is read only from the cache.
    """

    home: Home
    named: str | None = None
    unit: Unit | None = None
    variable: str | None = None
    may_fetch: bool = True
    warnings: list[str] = field(default_factory=list)
    _copies: dict[str, Path | TidingsError] = field(default_factory=dict)

    def address(self, predictand: Predictand) -> str | None:
        """What the command or the settings name, if anything."""
        return self.named or self.home.locate(self.home.settings.observations_of(predictand).observed)

    def may_read_provider(self, predictand: Predictand) -> bool:
        return self.may_fetch or bool(
            download.cached_copy(addresses.OBSERVED[predictand.name], self.home.cache)
        )

    def read(
        self, predictand: Predictand, first: Month = FIRST_TRAINING_MONTH, domain: Domain | None = None
    ) -> Observed:
        settings = self.home.settings.observations_of(predictand)
        address = self.address(predictand) or addresses.OBSERVED.get(predictand.name)
        if address is None:
            raise InputError(
                f"Name the observations of {predictand.name}, with --observed or in tidings.toml."
            )
        if address not in self._copies:
            try:
                self._copies[address] = self._copy_of(
                    address, self.may_fetch or bool(self.address(predictand))
                )
            except TidingsError as error:
                self._copies[address] = error
        if isinstance(path := self._copies[address], TidingsError):
            raise path
        unit, variable = self.unit, self.variable
        if not self.named:
            unit = unit or (units.named(settings.observed_units) if settings.observed_units else None)
            variable = variable or settings.observed_variable
        return read_observed(path, Request(first, predictand, unit, variable, domain))

    def _copy_of(self, address: str, fetch: bool) -> Path:
        try:
            if fetch:
                return download.local_copy(address, self.home.cache)
            failure = UnavailableError("No observations are cached.")
        except UnavailableError as error:
            failure = error
        if not (cached := download.cached_copy(address, self.home.cache)):
            raise failure
        if fetch:
            self.warnings.append(f"{failure} The cached copy of the observations is used.")
            log.warning("%s", self.warnings[-1])
        return cached

    def for_training(
        self,
        predictand: Predictand = TEMPERATURE,
        since: Month = FIRST_TRAINING_MONTH,
        places: Sequence[Place] = (),
        default_place: Place | None = None,
    ) -> Observed:
        """All the series, or those of `places`: from a grid the 4° box around each, and from a table by name.

        `default_place` stands in for them on a grid.
        """
        placed = [place for place in places or filter(None, [default_place]) if place.point]
        boxes = Stations.at(placed, are_boxes=True, land_only=True) if placed else None
        observed = self.read(predictand, since, boxes)
        if not places:
            return observed
        positions = [observed.domain.position_of(place.name) for place in places]
        for place, position in zip(places, positions, strict=True):
            if position is None:
                raise InputError(
                    f"{observed.title} has no series called {place.name!r}; it has "
                    f"{', '.join(observed.sites[:5])} "
                    f"and so on. For a place on a grid, give its position: --site '{place.name}=LAT,LON'."
                )
        chosen = observed.only(np.array(positions))
        if isinstance(chosen.domain, Stations) and placed and not chosen.domain.are_boxes:
            known = zip(places, chosen.sites, chosen.domain.lat, chosen.domain.lon, strict=True)
            return replace(
                chosen,
                domain=Stations.at(
                    [Place(name, place.point or (lat, lon)) for place, name, lat, lon in known]
                ),
            )
        return chosen
