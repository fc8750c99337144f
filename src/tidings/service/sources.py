"""The inputs of a job: what the command names, or else the settings, or else the providers."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from tidings.errors import UnavailableError
from tidings.forecast.card import Recipe
from tidings.geography.places import Place
from tidings.ingest import addresses, download, sst
from tidings.ingest.observed import read_observed
from tidings.ingest.records import Observed, SstRecord
from tidings.ingest.sst_files import SstFiles
from tidings.months import Month
from tidings.store import queries
from tidings.store.home import Home
from tidings.units import Units

log = logging.getLogger(__name__)
# Both records reach further back, but ships measured little of the ocean before this.
FIRST_TRAINING_MONTH = Month.of(1950, 1)
PAPER_SITE = Place("Seattle", (50.0, -120.0))


def sst_source(
    home: Home, source: str | None = None, *, forecasting: bool = True
) -> SstFiles | sst.Providers:
    settings = home.settings.sources
    known = queries.known_maps(home.database) if forecasting else {}
    return sst.open_source(source or home.locate(settings.sst), settings.addresses, home.cache, known)


def observed_record(
    home: Home,
    source: str | None = None,
    *,
    first: Month = FIRST_TRAINING_MONTH,
    places: Sequence[Place] = (),
    units: Units | None = None,
    variable: str | None = None,
) -> Observed:
    settings = home.settings.sources
    if source is None:
        units, variable = units or settings.observed_units, variable or settings.observed_variable
    source, warnings = source or home.locate(settings.observed) or addresses.GISTEMP, []
    try:
        path = download.local_copy(source, home.cache)
    except UnavailableError as error:
        if not (cached := download.cached_copy(source, home.cache)):
            raise
        path, warnings = cached, [f"{error} The cached copy of the observations is used."]
        log.warning("%s", warnings[0])
    observed = read_observed(
        path,
        first=first,
        places={place.name: place.point for place in places if place.point},
        units=units,
        variable=variable,
    )
    return replace(observed, warnings=(*warnings, *observed.warnings))


def training_records(
    home: Home,
    recipe: Recipe,
    *,
    sst_named: str | None = None,
    observed_named: str | None = None,
    since: Month = FIRST_TRAINING_MONTH,
    until: Month | None = None,
    places: Sequence[Place] = (),
    units: Units | None = None,
    variable: str | None = None,
) -> tuple[SstRecord, Observed]:
    """From a grid, the paper's recipe takes the paper's site unless others are named."""
    places = places or ([PAPER_SITE] if recipe == "paper" else [])
    observed = observed_record(
        home, observed_named, first=since, places=places, units=units, variable=variable
    )
    return sst.read_record(sst_source(home, sst_named, forecasting=False), since, until), observed
