"""A new model each year, which goes into service unless it falls short of the one there. Light to import."""

import tempfile
from datetime import timedelta
from pathlib import Path

from tidings.concepts import months
from tidings.concepts.predictands import TEMPERATURE, Predictand
from tidings.errors import ModelError, TidingsError, has_extra
from tidings.forecast.card import read_card
from tidings.recipes import RECIPES
from tidings.store import registry
from tidings.store.additions import Additions
from tidings.store.database import runs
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


def lacks_additions(home: Home, predictand: Predictand) -> bool:
    """Whether the settings name a season, region or group that the model in service lacks."""
    wanted = Additions.of_settings(home, predictand)
    try:
        return bool(wanted.titles and wanted.lacking_in(read_card(registry.in_service(home, predictand))))
    except TidingsError:
        return False


def _subject(home: Home, predictand: Predictand) -> str:
    return " ".join(Additions.of_settings(home, predictand).titles)


def due(home: Home) -> list[Predictand]:
    """A model that lacks an addition waits only after an attempt at the same additions has failed."""

    def is_too_soon(predictand: Predictand) -> bool:
        earlier = [run for run in runs.of_job(home.database, _job(predictand)) if run.result]
        if lacks_additions(home, predictand):
            earlier = [
                run
                for run in earlier
                if run.result != "promoted" and run.subject == _subject(home, predictand)
            ]
        return any(months.now() - run.started_at < WAITS[run.result] for run in earlier)

    in_service = registry.predictands_in_service(home)
    return [one for one in in_service if not (skip_reason(home, one) or is_too_soon(one))]


def retrain(home: Home, predictand: Predictand = TEMPERATURE) -> str:
    """Fit the recipe of the model in service to the current records. A rejected model is an error."""
    if reason := skip_reason(home, predictand):
        return f"Retraining is skipped: {reason}."
    from tidings.service import observations, promotion, sources, succession
    from tidings.service.cluster import workers
    from tidings.store.files import models
    from tidings.training.train import train

    with home.lock("training"), runs.recorded(home, _job(predictand), _subject(home, predictand)) as run:
        current = models.in_folder(registry.in_service(home, predictand))
        source = sources.ObservedSource(home)
        card = current.card
        is_stand_in = observations.awaits_replacement(card)
        if not succession.has_observations(current, source):
            run.result = "kept"
            run.notes.append(f"Kept {card.id}: tidings.toml does not name its observations.")
            return run.notes[0]
        if card.guidance and not home.settings.guidance_of(predictand):
            run.result = "kept"
            run.notes.append(f"Kept {card.id}: tidings.toml does not name its guidance.")
            return run.notes[0]
        since = months.Month.parse(card.trained_from)
        additions = Additions.of_settings(home, predictand)
        observed = succession.observations(current, source, additions, is_stand_in=is_stand_in)
        plan = succession.plan(current, observed, additions, source)
        sst = sources.sst_record(home, None, since)
        if additions.lacking_in(card):  # the newest month is then still a true forecast, and is made again
            sst = sst.until(sst.months[-1] - promotion.MONTHS_SPARED)
        # One refit at a time: nobody waits for a retraining, and two would double its memory.
        with tempfile.TemporaryDirectory() as scratch, workers(home, 0) as mapper:
            folder = Path(scratch) / card.name
            new = train(sst, observed, folder, plan, mapper=mapper)
            trained = models.in_folder(folder)
            reason = promotion.rejection_reason(current, trained, home.places, is_stand_in=is_stand_in)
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
