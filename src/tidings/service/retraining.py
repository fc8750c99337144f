"""A new model each year, which goes into service unless it falls short of the one there. Light to import."""

import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from tidings.concepts import months
from tidings.concepts.predictands import TEMPERATURE, Predictand
from tidings.errors import ModelError, has_extra
from tidings.recipes import RECIPES
from tidings.store import registry
from tidings.store.database import rejected_months, runs
from tidings.store.home import Home

# How long the next retraining waits, by the result of the last. A rejected model usually shows a fault in a
# source, which takes a person or a new edition to mend. One that was kept may be given observations any day.
WAITS: dict[runs.Result, timedelta] = {
    "promoted": timedelta(days=365),
    "rejected": timedelta(days=30),
    "kept": timedelta(days=1),
}


def skip_reason(home: Home, predictand: Predictand) -> str | None:
    """Why the service does not retrain, if it does not."""
    if registry.is_pinned(home, predictand):
        return "tidings.toml pins the model"
    if not home.settings.schedule.retrain:
        return "tidings.toml turns it off"
    recipes = [
        row.recipe for row in registry.listed(home) if row.in_service and row.predictand == predictand.name
    ]
    if any(RECIPES[name].needs_torch for name in recipes) and not has_extra("train"):
        return f"the {recipes[0]} recipe needs the 'train' extra"
    return None


def _job(predictand: Predictand) -> str:
    return "retrain" if predictand == TEMPERATURE else f"retrain {predictand.name}"


def due(home: Home) -> list[Predictand]:
    def is_too_soon(predictand: Predictand) -> bool:
        earlier = runs.of_job(home.database, _job(predictand))
        return any(months.now() - run.started_at < WAITS[run.result] for run in earlier if run.result)

    in_service = registry.predictands_in_service(home)
    return [one for one in in_service if not (skip_reason(home, one) or is_too_soon(one))]


def retrain(home: Home, predictand: Predictand = TEMPERATURE) -> str:
    """Fit the recipe of the model in service to the current records. A rejected model is an error."""
    if reason := skip_reason(home, predictand):
        return f"Retraining is skipped: {reason}."
    from tidings.geography.domains import Stations
    from tidings.service import observations, promotion, sources
    from tidings.service.cluster import workers
    from tidings.store.files import models
    from tidings.training.fit import Plan
    from tidings.training.train import train

    with home.lock("training"), runs.recorded(home, _job(predictand)) as run:
        current, source = (
            models.in_folder(registry.in_service(home, predictand)),
            sources.ObservedSource(home),
        )
        card, recipe = current.card, RECIPES[current.card.recipe]
        # The starter is replaced if its observations are named, or if the home fetches from providers
        # already.
        own = home.settings.sources
        is_stand_in = observations.awaits_replacement(card)
        may_replace = is_stand_in and bool(source.address(predictand) or not (own.sst and own.observed))
        if not (may_replace or observations.has_source(current, source)):
            run.result = "kept"
            run.notes.append(f"Kept {card.id}: tidings.toml does not name its observations.")
            return run.notes[0]
        since = months.Month.parse(card.trained_from)
        keeps_sites = isinstance(current.domain, Stations) and not is_stand_in
        boxes = replace(current.domain, land_only=True) if keeps_sites else None
        observed = source.read(predictand, since, boxes, with_countries=True)
        rejected = rejected_months.listed(home.database)
        observed = observed.without(
            one.month
            for one in rejected
            if (one.predictand, one.product) == (predictand.name, observed.product)
        )
        if not (observed.terms or is_stand_in):
            observed = replace(observed, terms=card.observed.terms)
        # A model of format 1 has only seasons. Its successor gains the other window.
        horizons = recipe.horizons(current.windows[0], current.leads(current.windows[0]))
        horizons = [one for one in horizons if one in current.horizons or one.window not in current.windows]
        plan = Plan(recipe, horizons, card.normal_years if card.normal_is_chosen else None)
        # One refit at a time: nobody waits for a retraining, and two would double its memory.
        with tempfile.TemporaryDirectory() as scratch, workers(home) as mapper:
            folder = Path(scratch) / card.name
            new = train(sources.sst_record(home, None, since), observed, folder, plan, mapper=mapper)
            trained = models.in_folder(folder)
            reason = promotion.rejection_reason(
                current, trained, home.settings.places, is_stand_in=is_stand_in
            )
            (registry.register if reason else registry.use)(home, folder)
        if reason:
            run.result = "rejected"
            raise ModelError(
                f"The new model of {predictand.name} was not promoted: {reason}. {card.id} stays in service. "
                f"The new model is stored: `tidings models use {new.id}` puts it in service anyway."
            )
        run.result = "promoted"
        run.notes.append(
            f"Promoted {new.id}. {new.skill} {promotion.lost_countries(current, trained)}".strip()
        )
        return run.notes[0]
