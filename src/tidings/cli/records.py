"""The records that a command fits to: their options, and reading them."""

import argparse
import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.cli import options
from tidings.concepts.months import Month
from tidings.errors import InputError
from tidings.geography.places import by_name, name_key
from tidings.recipes import OUTLOOK, RECIPES
from tidings.urls import is_url

if TYPE_CHECKING:
    from tidings.ingest.records import Observed, SstRecord
    from tidings.store.additions import Additions
    from tidings.store.home import Home

log = logging.getLogger(__name__)
WORKERS_IMPORT = ("tidings.service.sources", "tidings.training.hindcast", "tidings.training.outlook")


def additions_of(home: Home, arguments: argparse.Namespace) -> Additions:
    """Those of the settings. --regions takes the place of their regions, and --site leaves them out."""
    from tidings.store.additions import Additions

    additions = Additions.of_settings(home, arguments.predictand)
    regions = arguments.regions or (None if arguments.site else additions.regions)
    if arguments.name_field and not regions:
        raise InputError(
            "--name-field says which property names the regions. Give their file with --regions."
        )
    name_field = arguments.name_field or additions.name_field
    return replace(additions, regions=regions, name_field=name_field, only_regions=bool(arguments.regions))


def read(
    home: Home,
    arguments: argparse.Namespace,
    until: Month | None,
    additions: Additions,
    *,
    with_countries: bool = False,
    warns: bool = True,
) -> tuple[SstRecord, Observed]:
    from tidings import processes
    from tidings.ingest.observed.checks import warnings_about
    from tidings.ingest.readings import Request
    from tidings.service import sources, training_records

    since = arguments.since or sources.FIRST_TRAINING_MONTH
    known = by_name(home.places)
    places = [place if place.point else known.get(name_key(place.name), place) for place in arguments.site]
    with processes.pool(2) as pool:
        read_sst = partial(_sst_record, home.path, arguments.sst, since, until)
        # SST that must be downloaded waits until the observations are known to be usable.
        reading = pool.submit(read_sst).result if arguments.sst and not is_url(arguments.sst) else read_sst
        request = Request(
            since,
            arguments.predictand,
            with_countries=with_countries,
            regions=additions.read_regions(),
            only_regions=additions.only_regions,
            seasons=arguments.seasons or additions.seasons,
        )
        source = options.observed_source(arguments, home)
        default_place = RECIPES[arguments.recipe].default_place
        observed = training_records.read(source, request, places, default_place, additions.groups)
        for warning in warnings_about(observed.until(until or observed.last_month)) if warns else ():
            log.warning("%s", warning)
        return reading(), replace(observed, terms=arguments.credit or observed.terms)


def _sst_record(home: Path, source: str | None, since: Month, until: Month | None) -> SstRecord:
    from tidings.service import sources
    from tidings.store.home import Home

    return sources.sst_record(Home(home), source, since, until)


def declare(parser: argparse.ArgumentParser) -> None:
    options.sst(parser)
    options.observed(parser)
    parser.add_argument(
        "--credit",
        metavar="TEXT",
        help="the source and licence of the observations, for bulletins and reports",
    )
    parser.add_argument(
        "--since", type=options.month, metavar="YYYY-MM", help="first training month (default: 1950-01)"
    )


def declare_recipe(parser: argparse.ArgumentParser) -> None:
    options.guidance(parser)
    parser.add_argument("--recipe", type=str.lower, choices=RECIPES, default=OUTLOOK.name)
    parser.add_argument(
        "--regions",
        type=Path,
        metavar="FILE",
        help="forecast these outlines: GeoJSON, a shapefile or a GeoPackage",
    )
    parser.add_argument(
        "--name-field", metavar="NAME", help="the property that names the regions (default: name)"
    )


def refit_years(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--refit-years", type=options.whole(1, 100), default=5, metavar="N", help="(default: 5)"
    )
