"""The command that shows how a rule would have done."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.cli import options, output, records
from tidings.concepts.predictands import TEMPERATURE
from tidings.concepts.rules import Rule
from tidings.errors import InputError
from tidings.recipes import RECIPES

if TYPE_CHECKING:
    from tidings.store.home import Home

log = logging.getLogger(__name__)
_OF_A_RULE = ("place", "predictand", "season", "lead", "above", "below", "actual", "base", "chance")


def _rule(home: Home, arguments: argparse.Namespace) -> Rule:
    settings = home.settings
    if arguments.trigger:
        if any(getattr(arguments, name) for name in _OF_A_RULE):
            raise InputError(
                "--trigger takes the whole rule from tidings.toml. Leave out the rule's other options."
            )
        return settings.rule_of(settings.trigger(arguments.trigger))
    needed = {"--site": arguments.place, "--season": arguments.season, "--chance": arguments.chance}
    if lacking := [option for option, given in needed.items() if not given]:
        raise InputError(
            f"A rule needs {' and '.join(lacking)}. Or name one of tidings.toml, with --trigger."
        )
    season = arguments.season
    season.check_leads(arguments.lead)
    predictand = arguments.predictand or TEMPERATURE
    return Rule(
        arguments.place,
        season,
        options.typed_thresholds(arguments).only(predictand, settings.units),
        arguments.chance,
        tuple(sorted(set(arguments.lead or [season.nearest_lead(season.leads)]))),
        settings.degree_days(predictand.name, arguments.base),
    )


def backtest(arguments: argparse.Namespace) -> None:
    """Show, year by year, when a rule would have fired and whether it was right.

    It is a hindcast as if live, fitted to the whole record as a model in service is. By default it
    covers the last 30 years."""
    from tidings.publish.reports.backtest_report import Report
    from tidings.service import backtesting, guidance_source, station_reports
    from tidings.service.cluster import workers
    from tidings.store.database import triggers
    from tidings.training.plans import Plan

    home = options.home(arguments)
    form = output.chosen_format(arguments)
    rule = _rule(home, arguments)
    recipe = RECIPES[arguments.recipe]
    recipe.require_trainer()
    reports = arguments.stations and station_reports.measured(home, arguments.stations, rule.predictand)
    vars(arguments).update(predictand=rule.predictand, seasons=[rule.season], site=[])
    sst, observed = records.read(
        home, arguments, None, records.additions_of(home, arguments), with_countries=True, warns=False
    )
    plan = guidance_source.with_guidance(
        Plan(recipe, {rule.season: rule.leads}), options.observed_source(arguments, home), observed
    )
    first, last = backtesting.usual_span(sst, observed)
    span = arguments.first or first, arguments.last or last
    # A report also shows the other leads, if the span has a year of SST months for them.
    has_other_leads = arguments.report and span[1] - span[0] > 10
    other_leads = tuple(lead for lead in rule.season.leads if has_other_leads and lead not in rule.leads)
    known = backtesting.Records(sst, observed, reports, plan.guidance)
    with workers(home, recipe.refit_workers) as mapper:
        job = backtesting.Job(home, known, recipe, span, arguments.refit_years, mapper)
        result = job.of_rule(rule)
        others = job.of_rules([rule._replace(leads=other_leads)])[0] if other_leads else None
    report = Report(rule, result, home.settings.units)
    if form == "table":
        output.deliver(report.as_text(), arguments.out)
    else:
        log.info("%s", "\n".join(report.summary()))
        content = (
            report.as_workbook() if form == "xlsx" else output.as_lines(report.table(), form, arguments.out)
        )
        output.deliver(content, arguments.out)
    if path := arguments.report:
        page = path if path.suffix.lower() in (".html", ".htm") else path / "index.html"
        credits = f"SST: {sst.title}. Observations: {observed.title}. {sst.terms} {observed.terms}"
        report.write(page, None if isinstance(others, InputError) else others, credits)
        log.info("The report is %s", page)
    if arguments.trigger:
        triggers.keep_backtest(home.database, rule, result.as_json())
        log.info("This is now the past record that the trigger quotes.")


def declare(commands: options.Commands) -> None:
    parser = options.command(
        commands, "backtest", backtest, (*records.WORKERS_IMPORT, "tidings.service.backtesting")
    )
    parser.add_argument(
        "--site", dest="place", metavar="PLACE", help="a town, country, region, group or series"
    )
    options.predictand(parser, with_degree_days=True)
    parser.set_defaults(predictand=None)
    parser.add_argument("--season", type=options.season, metavar="MONTHS", help="such as Dec-Feb")
    options.leads(parser, "(default: 3). With several, the rule fires if any one does")
    options.thresholds(parser, "a bad year has")
    options.base(parser)
    parser.add_argument(
        "--chance", type=options.chance, metavar="P", help="the rule fires from this chance, as 30%%"
    )
    parser.add_argument(
        "--trigger", metavar="NAME", help="test this rule of tidings.toml, and keep the result as its record"
    )
    options.span(parser)
    records.declare(parser)
    records.declare_recipe(parser)
    records.refit_years(parser)
    parser.add_argument(
        "--stations", metavar="FILE", help="stations' reports, to test a town at its own station"
    )
    output.declare(parser, "table", "csv", "json", "xlsx")
    parser.add_argument(
        "--report",
        type=Path,
        metavar="DIR",
        help="also write a page for a committee: a folder, or a .html file",
    )
