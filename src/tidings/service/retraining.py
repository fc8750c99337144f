"""A new model each year, which goes into service only if its hindcast earns it."""

import tempfile
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from tidings import months
from tidings.errors import has_extra
from tidings.forecast.card import Card
from tidings.store import registry, runs
from tidings.store.home import Home

if TYPE_CHECKING:
    from tidings.forecast.model import Model

EVERY = timedelta(days=365)
# A hindcast for a few places has a calibration error near 0.07 by chance alone, so for them the limit widens.
WORST_CALIBRATION = 0.05
COVER_80 = (0.72, 0.88)


def obstacle(home: Home) -> str | None:
    """Why the service does not retrain, if it does not."""
    if not has_extra("train"):
        return "the 'train' extra is not installed"
    if home.settings.model:
        return "tidings.toml pins the model"
    return None if home.settings.schedule.retrain else "tidings.toml turns it off"


def is_due(home: Home) -> bool:
    last = runs.latest(home.database, "ok").get("retrain")
    return not obstacle(home) and (last is None or months.now() - last.started_at >= EVERY)


def objection(card: Card) -> str | None:
    """Why a model may not be promoted, if it may not."""
    scores = card.hindcast
    if not scores:
        return "its record is too short for a hindcast"
    gain, error, cover = (scores[name][0] for name in ("ocean_gain", "calibration_error", "cover_80"))
    if not (scores["ocean_gain"][1] or 0) > 0:
        return f"its hindcast shows no gain over the trend that is clear of chance ({gain:.3f})"
    if (
        error > max(WORST_CALIBRATION, 2 / scores["forecasts"] ** 0.5)
        or not COVER_80[0] <= cover <= COVER_80[1]
    ):
        return f"it is badly calibrated (error {error:.3f}; its 80% interval held {cover:.0%} of seasons)"
    return None


def retrain(home: Home) -> str:
    """Fit the recipe of the model in service to the current records. Returns what became of the new model."""
    if reason := obstacle(home):
        return f"Retraining is skipped: {reason}."
    from tidings.ingest.observed_grids import GISTEMP
    from tidings.service import sources
    from tidings.service.cluster import REFIT_THREADS, workers
    from tidings.service.verification import boxes_of
    from tidings.store import issued
    from tidings.training.train import train

    with home.lock("training"), runs.recorded(home.database, "retrain") as notes:
        current = issued.model_in(registry.in_service(home))
        card = current.card
        if not home.settings.sources.observed and GISTEMP not in card.observed.products:
            notes.append(f"Kept {card.id}: [sources] does not name its observations.")
            return notes[0]
        since = months.Month.parse(card.trained_from)
        records = sources.training_records(home, card.recipe, since=since, places=boxes_of(current))
        with (
            tempfile.TemporaryDirectory() as scratch,
            workers(home, threads=REFIT_THREADS[card.recipe]) as mapper,
        ):
            folder = Path(scratch) / card.name
            new = train(*records, folder, recipe=card.recipe, leads=current.leads, mapper=mapper)
            reason = objection(new) or _narrower(current, issued.model_in(folder), home)
            (registry.register if reason else registry.use)(home, folder)
        notes.append(
            f"Kept {card.id}, and not {new.id}: {reason}." if reason else f"Promoted {new.id}. {new.skill}"
        )
        return notes[0]


def _narrower(current: "Model", new: "Model", home: Home) -> str | None:
    """A model that knows less than the one in service is no successor, however well it scores."""
    from tidings.forecast import sites

    if new.card.last_month < current.card.last_month:
        return f"its records end earlier, in {new.card.trained_until}"
    places = [site.place for site in sites.choose(current, (), home.settings.places)]
    if new.card.gridded != current.card.gridded or len(sites.covered(new, places)) < len(places):
        return "it does not cover the same places"
    return None
