"""Commands that issue, verify and show forecasts."""

import argparse
import logging
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.cli import options
from tidings.errors import InputError
from tidings.predictands import TEMPERATURE
from tidings.windows import SEASON, Horizon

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


def _jobs(home: "Home", arguments: argparse.Namespace) -> tuple[list["Job"], bool]:
    """The jobs that can be done, and whether there are others. Those are reported, and stop nothing."""
    from tidings.service import jobs

    prepared, failures = jobs.prepare_all(home, arguments.model, arguments.site, arguments.predictand)
    for failure in failures:
        log.error("%s", failure)
    return prepared, bool(failures)


def _observed_source(home: "Home", arguments: argparse.Namespace) -> "ObservedSource":
    """A command that is told where the SST is does not go to the network for observations that
    nobody named.
    """
    sst = arguments.sst or home.settings.sources.sst
    return options.observed_source(arguments, home, may_fetch=not sst)


def run(arguments: argparse.Namespace) -> int:
    """Forecast from one month of SST, and write its bulletin. It never waits for observations.

    With no option but --home or --month, a live forecast is also sent to the recipients who lack it."""
    from tidings.service import monthly, sources
    from tidings.store import runs

    home = options.home(arguments)
    routine = not (
        arguments.sst or arguments.model or arguments.site or arguments.predictand or arguments.observed
    )
    with runs.recorded(home, "run") if routine and not arguments.month else nullcontext():
        prepared, some_failed = _jobs(home, arguments)
        source, observed = sources.sst_source(home, arguments.sst), _observed_source(home, arguments)
        revisions, bulletin = monthly.issue_month(
            prepared, source, observed, arguments.month or source.newest()
        )
        print(bulletin)
        if routine and home.settings.operator:
            from tidings.service import alerts

            alerts.if_refused(home, source.refusals)
            if revisions[0].state == "held":
                alerts.if_not_issued(home)
        if routine and home.settings.recipients and revisions[0].kind == "live":
            from tidings.service import delivery

            delivery.deliver(home)
    return int(some_failed)


def backfill(arguments: argparse.Namespace) -> int:
    """Forecast from a range of months. It resumes, and sends nothing."""
    from tidings.service import backfill, sources

    home, months = options.home(arguments), backfill.month_range(arguments.first, arguments.last)
    prepared, some_failed = _jobs(home, arguments)
    source, observed = sources.sst_source(home, arguments.sst), _observed_source(home, arguments)
    try:
        print(backfill.backfill(prepared, source, observed, months, with_bulletins=arguments.bulletins))
    except backfill.IncompleteError as outcome:
        print(outcome)
        return 1
    return int(some_failed)


def verify(arguments: argparse.Namespace) -> None:
    """Score the forecasts whose period has ended."""
    from tidings.service import lookup, verification

    home, predictand = options.home(arguments, create=False), arguments.predictand
    lookup.add_configured_sites(home)
    print(verification.verify(home, options.observed_source(arguments, home), predictand and predictand.name))


def forecasts(arguments: argparse.Namespace) -> None:
    """Print stored forecasts. Temperatures are °C from the normal."""
    from tidings.service import lookup
    from tidings.store import exports, queries

    home = options.home(arguments, create=False)
    lookup.add_configured_sites(home)
    if not queries.month_span(home.database):
        log.info("Nothing is stored in the home %s yet.", home.path)
    where = queries.Filter(
        sites=arguments.site, first=arguments.first, last=arguments.last, leads=arguments.lead,
        opportunities=arguments.opportunities, kind=arguments.kind, model=arguments.model,
        all_revisions=arguments.all, current=arguments.current,
        predictand=arguments.predictand.name, window=arguments.window.months,
    )  # fmt: skip
    write = {"table": exports.as_table, "csv": exports.as_csv, "json": exports.as_json}[arguments.format]
    sys.stdout.writelines(write(queries.forecasts(home.database, lookup.resolved(home, where))))


def explain(arguments: argparse.Namespace) -> None:
    """Map the ocean behind a stored forecast, as PNG or netCDF."""
    from tidings import files
    from tidings.forecast import cf
    from tidings.geography.oceans import leading_regions
    from tidings.publish import outlooks
    from tidings.publish.wording import Degrees
    from tidings.service import lookup
    from tidings.text import file_stem

    home, predictand, window = options.home(arguments, create=False), arguments.predictand, arguments.window
    issue, site = lookup.issue_at(
        home, arguments.site, arguments.month, arguments.revision, predictand=predictand.name
    )
    horizon = Horizon(window, arguments.lead or issue.horizon(window).lead)
    name = [file_stem(site.name), str(arguments.month), f"lead{horizon.lead}", arguments.rule]
    if (predictand, window) != (TEMPERATURE, SEASON):
        name += [predictand.name, window.noun]
    out = arguments.out or home.path / "relevance" / f"{'_'.join(name)}.{arguments.format}"
    if out.suffix.lower() not in (".png", ".nc"):
        raise InputError(f"{out} must end in .png or .nc.")
    relevance, degrees = issue.relevance(site, horizon, arguments.rule), Degrees(home.settings.units)
    if out.suffix.lower() == ".png":
        files.write(out, outlooks.explanation(issue, site, horizon, arguments.rule).png)
    else:
        files.write(out, cf.encode(relevance.to_dataset()))
    shares = leading_regions(relevance.values)
    if land := relevance.attrs["land"]:
        shares.append(("recent observations on land", land))
    leading = "; ".join(f"{source} {degrees.change(share, 2)}" for source, share in shares)
    log.info(
        "%s, %s: %s. Relevance is not causation.", site.name, issue.period(horizon), leading or "no signal"
    )
    print(out)


def declare(commands: options.Commands) -> None:
    options.model(options.command(commands, "demo", demo))

    one, many = options.command(commands, "run", run), options.command(commands, "backfill", backfill)
    one.add_argument(
        "--month", type=options.month, metavar="YYYY-MM", help="the SST month (default: the newest)"
    )
    many.add_argument("first", type=options.month, metavar="FROM", help="first SST month, as YYYY-MM")
    many.add_argument("last", type=options.month, metavar="TO", help="last SST month")
    many.add_argument("--bulletins", action="store_true", help="also write each month's bulletin")
    for parser in (one, many):
        options.sst(parser)
        options.model(parser)
        options.sites(parser, "a site to report, instead of the configured ones")
    for parser in (one, many, options.command(commands, "verify", verify)):
        options.observed(parser)
        options.predictand(parser, default_is_all=True)

    parser = options.command(commands, "forecasts", forecasts)
    parser.add_argument("--site", action="append", default=[], metavar="NAME", help="repeatable")
    options.predictand(parser)
    options.window(parser)
    options.span(parser)
    options.leads(parser)
    parser.add_argument("--opportunities", action="store_true", help="only flagged forecasts")
    parser.add_argument("--kind", type=str.lower, choices=("live", "backfill"))
    options.model(parser)
    parser.add_argument("--all", action="store_true", help="every revision, with trials and withdrawn ones")
    parser.add_argument(
        "--current", action="store_true", help="what readers are shown, not what is of record"
    )
    parser.add_argument("--format", type=str.lower, choices=("table", "csv", "json"), default="table")

    parser = options.command(commands, "explain", explain)
    parser.add_argument("site", type=options.place, metavar="SITE", help="a site's name, or 'NAME=LAT,LON'")
    parser.add_argument("month", type=options.month, metavar="MONTH", help="the SST month, as YYYY-MM")
    options.predictand(parser)
    options.window(parser)
    parser.add_argument(
        "--lead", type=options.lead, metavar="L", help="(default: 3 for seasons, 1 for months)"
    )
    parser.add_argument("--rule", choices=("z", "alpha1beta0"), default="z", help="the LRP rule (default: z)")
    options.revision(parser, "(default: the one of record)")
    parser.add_argument("--format", choices=("png", "nc"), default="png", help="when there is no --out")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="a .png or .nc file (default: in relevance/ in the home)"
    )
