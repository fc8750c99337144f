"""Commands that make, test and choose models."""

import argparse
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.cli import options
from tidings.errors import require_extra
from tidings.months import Month

if TYPE_CHECKING:
    from tidings.ingest.records import Observed, SstRecord
    from tidings.store.home import Home

log = logging.getLogger(__name__)


def _records(
    home: "Home", arguments: argparse.Namespace, until: Month | None
) -> tuple["SstRecord", "Observed"]:
    from tidings.service import sources

    return sources.training_records(
        home,
        arguments.recipe,
        sst_named=arguments.sst,
        observed_named=arguments.observed,
        since=arguments.since or sources.FIRST_TRAINING_MONTH,
        until=until,
        places=arguments.site,
        units=arguments.units,
        variable=arguments.variable,
    )


def train(arguments: argparse.Namespace) -> None:
    """Make a model from SST and observed temperature.

    With no --sst or --observed it fetches the full live records."""
    require_extra("train", "Training")
    from tidings.service.cluster import REFIT_THREADS, workers
    from tidings.training import export, fit, train

    export.check_destination(arguments.out)
    home = options.home(arguments)
    leads = sorted(set(arguments.lead)) or fit.DEFAULT_LEADS[arguments.recipe]
    records = _records(home, arguments, arguments.until)
    with workers(home, threads=REFIT_THREADS[arguments.recipe]) as mapper:
        card = train.train(
            *records, arguments.out, recipe=arguments.recipe, leads=leads, seed=arguments.seed, mapper=mapper
        )
    log.info("Trained %s on %s to %s. %s", card.id, card.trained_from, card.trained_until, card.skill)
    print(arguments.out)


def hindcast(arguments: argparse.Namespace) -> None:
    """Forecast the past as if live, refitting every five years."""
    require_extra("train", "A hindcast")
    from tidings.service.cluster import REFIT_THREADS, workers
    from tidings.training import fit, hindcast, hindcast_files

    home = options.home(arguments)
    leads = sorted(set(arguments.lead)) or fit.DEFAULT_LEADS[arguments.recipe]
    sst, observed = _records(home, arguments, None)
    with workers(home, threads=REFIT_THREADS[arguments.recipe]) as mapper:
        forecasts = hindcast.hindcast(
            sst, observed, arguments.first, arguments.last, recipe=arguments.recipe, leads=leads,
            refit_years=arguments.refit_years, mapper=mapper,
        )  # fmt: skip
    hindcast_files.write(forecasts, observed, arguments.out)
    print(arguments.out)
    if arguments.report:
        from tidings.publish import verification_report

        cases = hindcast.as_cases(hindcast.with_outcomes(forecasts, observed))
        print(verification_report.write(cases, arguments.recipe, sst, observed, arguments.report))


def reproduce(arguments: argparse.Namespace) -> None:
    """Repeat the experiment of Barnes et al. 2020 over many seeds."""
    require_extra("train", "The paper's experiment")
    from tidings.publish import reproduction_report
    from tidings.training import reproduce

    home = options.home(arguments)
    result = reproduce.reproduce(*_records(home, arguments, reproduce.LAST_TEST_MONTH), seeds=arguments.seeds)
    page = reproduction_report.write(result, arguments.out or home.path / "reproduction")
    print(json.dumps(result.as_json(), indent=2) if arguments.json else reproduction_report.as_text(result))
    log.info("Figures: %s", page)


def list_models(arguments: argparse.Namespace) -> None:
    """List the models; * marks the one in service."""
    from tidings.forecast import card
    from tidings.store import registry

    home = options.home(arguments, create=False)
    serving = registry.in_service(home, checked=False)
    folders = [
        *map(card.model_folder, card.SHIPPED),
        *(home.models / row.id for row in registry.listed(home)),
        serving,
    ]
    for found in {found.id: found for found in map(card.read_card, folders)}.values():
        mark = "*" if found.id == card.read_card(serving).id else " "
        kind = f"{found.recipe}{', starter' * found.starter}"
        print(f"{mark} {found.id}  ({kind})  trained through {found.trained_until}. {found.skill}")


def use_model(arguments: argparse.Namespace) -> None:
    """Put a model in service. Forecasts that are issued keep theirs."""
    from tidings.store import registry

    home = options.home(arguments)
    print(f"{registry.use(home, registry.find(home, arguments.model))} is in service.")


def _record_options(parser: argparse.ArgumentParser) -> None:
    options.sst(parser)
    options.observed(parser)
    options.sites(parser, "with a grid of observations, use the 4° box centred here instead of every cell")
    parser.add_argument(
        "--since", type=options.month, metavar="YYYY-MM", help="first training month (default: 1950-01)"
    )


def _recipe_options(parser: argparse.ArgumentParser) -> None:
    _record_options(parser)
    parser.add_argument("--recipe", type=str.lower, choices=("outlook", "paper"), default="outlook")
    options.leads(parser, "(default: 2 to 7; 3 for the paper's recipe)")


def declare(commands: options.Commands) -> None:
    parser = options.command(commands, "train", train)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder for the model")
    parser.add_argument("--until", type=options.month, metavar="YYYY-MM", help="last training month")
    parser.add_argument("--seed", type=options.whole(0, 2**32), default=0, help="for the paper's recipe")
    _recipe_options(parser)

    models = options.group(commands, "models", "Show and choose the model in service.")
    options.command(models, "list", list_models)
    options.command(models, "use", use_model).add_argument("model", help="a shipped name, an id or a folder")

    parser = options.command(commands, "hindcast", hindcast)
    options.span(parser, required=True)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .csv or .nc file")
    parser.add_argument("--report", type=Path, metavar="DIR", help="also write a verification report here")
    parser.add_argument(
        "--refit-years", type=options.whole(1, 100), default=5, metavar="N", help="(default: 5)"
    )
    _recipe_options(parser)

    parser = options.command(commands, "reproduce", reproduce)
    _record_options(parser)
    parser.add_argument("--seeds", type=options.whole(3, 500), default=20, metavar="N", help="(default: 20)")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for the figures (default: reproduction/ in the home)"
    )
    parser.add_argument("--json", action="store_true")
    parser.set_defaults(recipe="paper")
