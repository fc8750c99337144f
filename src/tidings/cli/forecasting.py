"""Commands that issue, verify and show forecasts."""

import argparse
import logging
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path

from tidings.cli import options
from tidings.errors import InputError

log = logging.getLogger(__name__)


def demo(arguments: argparse.Namespace) -> None:
    """Run the whole monthly job offline, on a bundled sample."""
    from tidings.service import demo

    home, bulletin = demo.demo(options.home(arguments), arguments.model)
    log.info("To browse the sample's forecasts: tidings web --home %s", shlex.quote(str(home.path)))
    print(f"A sample bulletin, from the SST of April 2022 and not a current forecast:\n{bulletin}")


def run(arguments: argparse.Namespace) -> None:
    """Forecast from one month of SST, and write its bulletin.

    With no option but --home or --month, a live forecast is also sent to the recipients who lack it."""
    from tidings.service import monthly, sources
    from tidings.store import runs

    home = options.home(arguments)
    routine = not (arguments.sst or arguments.model or arguments.site)
    with runs.recorded(home, "run") if routine and not arguments.month else nullcontext():
        job = monthly.prepare(home, arguments.model, arguments.site)
        source = sources.sst_source(home, arguments.sst)
        revision, bulletin = monthly.issue_month(job, source, arguments.month or source.newest())
        print(bulletin)
        if routine and home.settings.operator:
            from tidings.service import alerts

            alerts.if_refused(home, source.refusals)
            if revision.state == "held":
                alerts.if_not_issued(home)
        if routine and home.settings.recipients and revision.kind == "live":
            from tidings.service import delivery

            delivery.deliver(home)


def backfill(arguments: argparse.Namespace) -> int:
    """Forecast from a range of months. It resumes, and sends nothing."""
    from tidings.service import backfill, monthly, sources

    home, months = options.home(arguments), backfill.month_range(arguments.first, arguments.last)
    job, source = (
        monthly.prepare(home, arguments.model, arguments.site),
        sources.sst_source(home, arguments.sst),
    )
    try:
        print(backfill.backfill(job, source, months, bulletins=arguments.bulletins))
    except backfill.IncompleteError as outcome:
        print(outcome)
        return 1
    return 0


def verify(arguments: argparse.Namespace) -> None:
    """Score the forecasts whose season has ended."""
    from tidings.service import lookup, verification

    home = options.home(arguments, create=False)
    lookup.add_configured_sites(home)
    print(verification.verify(home, arguments.observed, units=arguments.units, variable=arguments.variable))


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
    )  # fmt: skip
    write = {"table": exports.as_table, "csv": exports.as_csv, "json": exports.as_json}[arguments.format]
    sys.stdout.writelines(write(queries.forecasts(home.database, lookup.resolved(home, where))))


def explain(arguments: argparse.Namespace) -> None:
    """Map the ocean behind a stored forecast, as PNG or netCDF."""
    from tidings import files
    from tidings.forecast import cf
    from tidings.geography.oceans import leading_regions
    from tidings.publish.wording import Degrees
    from tidings.service import lookup
    from tidings.text import file_stem

    home = options.home(arguments, create=False)
    issue, site = lookup.issue_at(home, arguments.site, arguments.month, arguments.revision)
    lead = arguments.lead or issue.lead()
    out = (
        arguments.out
        or home.path
        / "relevance"
        / f"{file_stem(site.name)}_{arguments.month}_lead{lead}_{arguments.rule}.{arguments.format}"
    )
    if out.suffix.lower() not in (".png", ".nc"):
        raise InputError(f"{out} must end in .png or .nc.")
    if out.suffix.lower() == ".png":
        content, regions = issue.explanation(site, lead, arguments.rule)
    else:
        relevance = issue.relevance(site, lead, arguments.rule)
        content, regions = cf.encode(relevance.to_dataset()), leading_regions(relevance.values)
    files.write(out, content)
    leading = "; ".join(f"{name} {Degrees(home.settings.units).change(share, 2)}" for name, share in regions)
    log.info(
        "%s, %s: %s. Relevance is not causation.",
        site.name,
        arguments.month.plus(lead).season,
        leading or "no ocean signal",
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

    options.observed(options.command(commands, "verify", verify))

    parser = options.command(commands, "forecasts", forecasts)
    parser.add_argument("--site", action="append", default=[], metavar="NAME", help="repeatable")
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
    parser.add_argument("--lead", type=options.lead, metavar="L", help="(default: 3)")
    parser.add_argument("--rule", choices=("z", "alpha1beta0"), default="z", help="the LRP rule (default: z)")
    options.revision(parser, "(default: the one of record)")
    parser.add_argument("--format", choices=("png", "nc"), default="png", help="when there is no --out")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="a .png or .nc file (default: in relevance/ in the home)"
    )
