"""A new model each year, which goes into service unless it falls short of the one there. Light to import."""

import tempfile
from datetime import timedelta
from pathlib import Path

from tidings import months
from tidings.errors import ModelError, has_extra
from tidings.store import registry, runs
from tidings.store.home import Home

EVERY = timedelta(days=365)
# A rejected model usually shows a fault in a source, which takes a person or a new edition to mend.
AFTER_REJECTION = timedelta(days=30)
_REJECTED = "The new model was not promoted"


def skip_reason(home: Home) -> str | None:
    """Why the service does not retrain, if it does not."""
    if not has_extra("train"):
        return "the 'train' extra is not installed"
    if home.settings.model:
        return "tidings.toml pins the model"
    return None if home.settings.schedule.retrain else "tidings.toml turns it off"


def is_due(home: Home) -> bool:
    def ran_within(span: timedelta, outcome: str, opening: str = "") -> bool:
        last = runs.latest(home.database, outcome).get("retrain")
        return last is not None and last.detail.startswith(opening) and months.now() - last.started_at < span

    return not (
        skip_reason(home) or ran_within(EVERY, "ok") or ran_within(AFTER_REJECTION, "failed", _REJECTED)
    )


def retrain(home: Home) -> str:
    """Fit the recipe of the model in service to the current records.

    It is an error if the result is rejected.
    """
    if reason := skip_reason(home):
        return f"Retraining is skipped: {reason}."
    from tidings.ingest.observed_grids import GISTEMP
    from tidings.service import promotion, sources, verification
    from tidings.service.cluster import REFIT_THREADS, workers
    from tidings.store import issued
    from tidings.training.train import train

    with home.lock("training"), runs.recorded(home, "retrain") as notes:
        current = issued.model_in(registry.in_service(home))
        card = current.card
        if not home.settings.sources.observed and GISTEMP not in card.observed.products:
            notes.append(f"Kept {card.id}: [sources] does not name its observations.")
            return notes[0]
        since = months.Month.parse(card.trained_from)
        records = sources.training_records(
            home, card.recipe, since=since, places=verification.boxes_of(current)
        )
        with (
            tempfile.TemporaryDirectory() as scratch,
            workers(home, threads=REFIT_THREADS[card.recipe]) as mapper,
        ):
            folder = Path(scratch) / card.name
            new = train(*records, folder, recipe=card.recipe, leads=current.leads, mapper=mapper)
            reason = promotion.rejection_reason(current, issued.model_in(folder), home.settings.places)
            (registry.register if reason else registry.use)(home, folder)
        if reason:
            raise ModelError(f"{_REJECTED}: {reason}. Kept {card.id}, and not {new.id}.")
        notes.append(f"Promoted {new.id}. {new.skill}")
        return notes[0]
