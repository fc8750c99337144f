"""Commands that issue and verify forecasts."""

import argparse
import logging
import shlex
from contextlib import nullcontext
from typing import TYPE_CHECKING

from tidings.cli import options

if TYPE_CHECKING:
    from tidings.service.jobs import Job
    from tidings.service.sources import ObservedSource
    from tidings.store.home import Home

log = logging.getLogger(__name__)


def demo(arguments: argparse.Namespace) -> None:
    """Run the whole monthly job offline, on a bundled sample."""
    from tidings.service import demo

    home, bulletin = demo.demo(options.home(arguments), arguments.model)
    log.info("To browse the sample's forecasts: tidings web --home %s", shlex.quote(str(home.path)))
    print(f"A sample bulletin, from the SST of April 2022 and not a current forecast:\n{bulletin}")


def _jobs(home: Home, arguments: argparse.Namespace) -> tuple[list[Job], bool]:
    """The jobs that can be done, and whether there are others. Those are reported, and stop nothing."""
    from tidings.service import jobs

    prepared, failures = jobs.prepare_all(home, arguments.model, arguments.site, arguments.predictand)
    for failure in failures:
        log.error("%s", failure)
    return prepared, bool(failures)


def _observed_source(home: Home, arguments: argparse.Namespace) -> ObservedSource:
    """A command that is told where the SST is does not go to the network for observations that
    nobody named.
    """
    sst = arguments.sst or home.settings.sources.sst
    return options.observed_source(arguments, home, may_fetch=not sst)


def run(arguments: argparse.Namespace) -> int:
    """Forecast from one month of SST, and write its bulletin. It never waits for observations.

    With no option but --home or --month, a live forecast is also sent to the recipients who lack it."""
    from tidings.service import monthly, sources
    from tidings.store.database import runs

    home = options.home_in_service(arguments)
    routine = not (
        arguments.sst
        or arguments.model
        or arguments.site
        or arguments.predictand
        or arguments.observed
        or arguments.guidance
    )
    with runs.recorded(home, "run") if routine and not arguments.month else nullcontext():
        prepared, some_failed = _jobs(home, arguments)
        source = sources.sst_source(home, arguments.sst)
        observed = _observed_source(home, arguments)
        if routine and home.settings.triggers:
            from tidings.service import trigger_records

            trigger_records.refresh(observed)
        revisions, bulletin = monthly.issue_month(
            prepared, source, observed, arguments.month or source.newest()
        )
        print(bulletin)
        if routine and home.settings.operator:
            from tidings.service import alerts

            alerts.if_refused(home, source.refusals)
            alerts.if_observations_refused(home, observed.refusals)
            alerts.if_triggers_missed(home)
            if revisions[0].state == "held":
                alerts.if_not_issued(home)
        if routine and home.settings.schedule.approve:
            from tidings.service import alerts

            alerts.ask_for_approval(home)
        if routine and (home.settings.recipients or home.settings.triggers) and revisions[0].kind == "live":
            from tidings.delivery import sending

            sending.deliver(home)
    return int(some_failed)


def backfill(arguments: argparse.Namespace) -> int:
    """Forecast from a range of months. It resumes, and sends nothing."""
    from tidings.service import backfill, sources

    home = options.home_in_service(arguments)
    months = backfill.month_range(arguments.first, arguments.last)
    prepared, some_failed = _jobs(home, arguments)
    source = sources.sst_source(home, arguments.sst)
    observed = _observed_source(home, arguments)
    try:
        print(backfill.backfill(prepared, source, observed, months, with_bulletins=arguments.bulletins))
    except backfill.IncompleteError as outcome:
        print(outcome)
        return 1
    return int(some_failed)


def verify(arguments: argparse.Namespace) -> None:
    """Score the forecasts whose period has ended. A town's are held against its weather station."""
    from tidings.reading.names import add_configured_sites
    from tidings.service import verification

    home = options.home_in_service(arguments, create=False)
    predictand = arguments.predictand
    add_configured_sites(home)
    source = options.observed_source(arguments, home, may_fetch=not arguments.stations)
    print(verification.verify(home, source, predictand and predictand.name, arguments.stations))


def declare(commands: options.Commands) -> None:
    options.model(options.command(commands, "demo", demo))

    one = options.command(commands, "run", run)
    many = options.command(commands, "backfill", backfill, workers_import=["tidings.service.backfill"])
    one.add_argument(
        "--month", type=options.month, metavar="YYYY-MM", help="the SST month (default: the newest)"
    )
    many.add_argument("first", type=options.month, metavar="FROM", help="first SST month, as YYYY-MM")
    many.add_argument("last", type=options.month, metavar="TO", help="last SST month")
    many.add_argument("--bulletins", action="store_true", help="also write each month's bulletin")
    for parser in (one, many):
        options.sst(parser)
        options.model(parser)
        options.guidance(parser)
        options.sites(parser, "a site to report, instead of the configured ones")
    scoring = options.command(commands, "verify", verify)
    scoring.add_argument(
        "--stations", metavar="FILE", help="a file, folder or URL of stations' CLIMAT reports (default: DWD)"
    )
    for parser in (one, many, scoring):
        options.observed(parser)
        options.predictand(parser, default_is_all=True)
