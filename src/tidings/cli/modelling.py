"""Commands that make, test and choose models."""

import argparse
import json
import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.cli import options, output, records
from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON, Window
from tidings.errors import require_extra
from tidings.recipes import PAPER, RECIPES

if TYPE_CHECKING:
    pass

log = logging.getLogger(__name__)


def _windows(arguments: argparse.Namespace) -> list[Window]:
    """Those that the options name, if any. Their leads are checked before anything is read."""
    windows = list(dict.fromkeys(arguments.seasons or filter(None, [arguments.window])))
    for window in windows:
        window.check_leads(arguments.lead)
    return windows


def _years(text: str) -> range:
    if not (match := re.fullmatch(r"\s*(\d{4})\s*(?:-|–|/|to)\s*(\d{4})\s*", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a span of years. Write it as 1991-2020.")
    return range(int(match[1]), int(match[2]) + 1)


def inspect(arguments: argparse.Namespace) -> None:
    """Show what is read from a file of observations or of guidance, and what looks wrong.

    As CSV, it gives the series as read."""
    from tidings.ingest.observed.checks import warnings_about
    from tidings.ingest.readings import Request
    from tidings.publish.reports import guidance_inspection, inspection
    from tidings.service import guidance_source, training_records
    from tidings.service.sources import ObservedSource
    from tidings.store.home import Home

    as_csv = output.chosen_format(arguments) == "csv"
    source = ObservedSource(
        Home(getattr(arguments, "home", None), create=False),
        arguments.file,
        arguments.units,
        arguments.variable,
        layout=options.layout(arguments),
    )
    if guidance_source.holds_guidance(source, arguments.file):
        files = guidance_source.read(source, arguments.file, None, arguments.seasons)
        report = guidance_inspection.as_csv if as_csv else guidance_inspection.as_text
        output.deliver([report(files)], arguments.out)
        return
    observed = training_records.read(
        source, Request(arguments.since, arguments.predictand, seasons=arguments.seasons), arguments.site
    )
    if as_csv:
        for warning in warnings_about(observed):
            log.warning("%s", warning)
    output.deliver([inspection.as_csv(observed) if as_csv else inspection.as_text(observed)], arguments.out)


def train(arguments: argparse.Namespace) -> None:
    """Make a model from SST and observations.

    With no --sst or --observed it fetches the full live records."""
    from tidings.service import guidance_source, training_records
    from tidings.service.cluster import workers
    from tidings.training import train
    from tidings.training.plans import Plan

    train.check_destination(arguments.out)
    home = options.home(arguments)
    recipe = RECIPES[arguments.recipe]
    windows = _windows(arguments)
    recipe.require_trainer()
    additions = records.additions_of(home, arguments)
    sst, observed = records.read(home, arguments, arguments.until, additions, with_countries=True)
    leads = training_records.leads(observed, recipe, windows, arguments.lead, additions)
    plan = Plan(recipe, leads, arguments.normal, arguments.seed, asked=tuple(additions.titles))
    plan = guidance_source.with_guidance(plan, options.observed_source(arguments, home), observed)
    with workers(home, recipe.refit_workers) as mapper:
        card = train.train(sst, observed, arguments.out, plan, mapper=mapper)
    log.info("Trained %s on %s to %s. %s", card.id, card.trained_from, card.trained_until, card.skill)
    print(arguments.out)


def hindcast(arguments: argparse.Namespace) -> None:
    """Forecast the past as if live, refitting every five years; or by cross-validation."""
    from tidings.service import guidance_source
    from tidings.service.cluster import workers
    from tidings.training import coverage, hindcast, hindcast_files
    from tidings.training.plans import Plan

    home = options.home(arguments)
    recipe = RECIPES[arguments.recipe]
    windows = _windows(arguments)
    output.suffix_of(arguments.out, ".csv", ".nc")
    recipe.require_trainer()
    thresholds = options.typed_thresholds(arguments).parsed(arguments.predictand, home.settings.units)
    sst, observed = records.read(home, arguments, None, records.additions_of(home, arguments))
    windows = coverage.chosen_windows(observed, windows or [SEASON])
    plan = Plan(recipe, {window: recipe.leads(window, arguments.lead) for window in windows})
    plan = guidance_source.with_guidance(plan, options.observed_source(arguments, home), observed)
    plan = replace(plan, compares_predictors=bool(plan.guidance and arguments.report))
    job = sst, observed, arguments.first, arguments.last, plan
    with workers(home, recipe.refit_workers) as mapper:
        if arguments.cross_validate:
            hindcasts = hindcast.cross_validated(*job, mapper=mapper)
        else:
            hindcasts = hindcast.as_if_live(*job, refit_years=arguments.refit_years, mapper=mapper)
    hindcast_files.write(hindcasts, observed, arguments.out, thresholds)
    print(arguments.out)
    if arguments.report:
        from tidings.ingest.guidance import by_model
        from tidings.publish.reports import verification_report

        print(
            verification_report.write(
                hindcasts, arguments.recipe, sst, observed, arguments.report, list(by_model(plan.guidance))
            )
        )


def reproduce(arguments: argparse.Namespace) -> None:
    """Repeat the experiment of Barnes et al. 2020 over many seeds."""
    require_extra("train", "The paper's experiment")
    from tidings.publish.reports import reproduction_report
    from tidings.store.additions import Additions
    from tidings.training import reproduce

    home = options.home(arguments)
    result = reproduce.reproduce(
        *records.read(home, arguments, reproduce.LAST_TEST_MONTH, Additions()), seeds=arguments.seeds
    )
    page = reproduction_report.write(result, arguments.out or home.path / "reproduction")
    print(json.dumps(result.as_json(), indent=2) if arguments.json else reproduction_report.as_text(result))
    log.info("Figures: %s", page)


def list_models(arguments: argparse.Namespace) -> None:
    """List the models; * marks those in service."""
    from tidings.forecast import card
    from tidings.store import registry

    home = options.home(arguments, create=False)
    serving = [registry.in_service(home, one, checked=False) for one in registry.predictands_in_service(home)]
    folders = [
        *map(card.model_folder, card.SHIPPED),
        *(home.models / row.id for row in registry.listed(home)),
        *serving,
    ]
    in_service = {card.read_card(folder).id for folder in serving}
    for found in {found.id: found for found in map(card.read_card, folders)}.values():
        mark = "*" if found.id in in_service else " "
        kind = f"{found.predictand}, {found.recipe}{', starter' if found.starter else ''}"
        print(f"{mark} {found.id}  ({kind})  trained through {found.trained_until}. {found.skill}")


def use_model(arguments: argparse.Namespace) -> None:
    """Put a model in service. Forecasts that are issued keep theirs."""
    from tidings.store import registry

    home = options.home(arguments)
    print(f"{registry.use(home, registry.find(home, arguments.model))} is in service.")


def _record_options(parser: argparse.ArgumentParser) -> None:
    records.declare(parser)
    options.predictand(parser)
    options.sites(parser, "use only this series of a table, or the 4° box centred here on a grid")


def _fitting_options(parser: argparse.ArgumentParser) -> None:
    _record_options(parser)
    records.declare_recipe(parser)
    options.window(parser, many_seasons=True)
    options.leads(parser, "(default: all; one for the paper's recipe)")


def declare(commands: options.Commands) -> None:
    parser = options.command(commands, "inspect", inspect)
    parser.add_argument("file", metavar="FILE", help="a file, folder or URL, as for --observed")
    output.declare(parser, "text", "csv")
    parser.add_argument(
        "--since",
        type=options.month,
        default=Month.of(1700, 1),
        metavar="YYYY-MM",
        help="first month to read",
    )
    options.predictand(parser)
    options.observed_details(parser)
    parser.add_argument(
        "--season",
        dest="seasons",
        type=options.season,
        action="append",
        default=[],
        metavar="MONTHS",
        help="what a value covers, for a file of one value a year that does not say",
    )
    options.sites(parser, "only this series of a table, or the 4° box centred here on a grid")

    parser = options.command(commands, "train", train, records.WORKERS_IMPORT)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder for the model")
    parser.add_argument("--until", type=options.month, metavar="YYYY-MM", help="last training month")
    parser.add_argument(
        "--normal",
        type=_years,
        metavar="YYYY-YYYY",
        help="the normal's years (default: the last three decades; for rainfall, all)",
    )
    parser.add_argument("--seed", type=options.whole(0, 2**32), default=0, help="for the paper's recipe")
    _fitting_options(parser)

    models = options.group(commands, "models", "Show and choose the model in service.")
    options.command(models, "list", list_models)
    options.command(models, "use", use_model).add_argument("model", help="a shipped name, an id or a folder")

    parser = options.command(commands, "hindcast", hindcast, records.WORKERS_IMPORT)
    options.span(parser, required=True)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .csv or .nc file")
    parser.add_argument("--report", type=Path, metavar="DIR", help="also write a verification report here")
    options.thresholds(parser, "add the chance of")
    kind = parser.add_mutually_exclusive_group()
    records.refit_years(kind)
    kind.add_argument(
        "--cross-validate",
        action="store_true",
        help="leave out three years at a time, in place of refitting as if live",
    )
    _fitting_options(parser)

    parser = options.command(commands, "reproduce", reproduce)
    _record_options(parser)
    parser.add_argument("--seeds", type=options.whole(3, 500), default=20, metavar="N", help="(default: 20)")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for the figures (default: reproduction/ in the home)"
    )
    parser.add_argument("--json", action="store_true")
    parser.set_defaults(recipe=PAPER.name, seasons=[])
