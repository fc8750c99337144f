"""Making a model: fit it, score its recipe by a hindcast, and save it."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tidings.errors import InputError, ModelError
from tidings.forecast.card import Card, Recipe
from tidings.ingest.records import Observed, SstRecord
from tidings.months import HEADLINE_LEAD, Month
from tidings.skill import seasonal
from tidings.text import file_stem
from tidings.training import baseline, export, hindcast
from tidings.training.fit import fit_model

log = logging.getLogger(__name__)
HINDCAST_YEARS = 25
SCORES = (
    "ocean_gain",
    "hit_rate",
    "always_warm",
    "flagged_share",
    "flagged_hit_rate",
    "calibration_error",
    "cover_80",
)
# An anomaly or a monthly mean above this is not in °C.
HOTTEST_MONTH = 50


def train(
    sst: SstRecord,
    observed: Observed,
    folder: Path,
    *,
    recipe: Recipe,
    leads: Sequence[int],
    seed: int = 0,
    mapper: Callable[..., Iterable[Any]] = map,
) -> Card:
    export.check_destination(folder)
    if np.nanmax(baseline.monthly_means(observed.months, observed.values), initial=0) > HOTTEST_MONTH:
        raise InputError(
            f"{observed.title} has monthly means above {HOTTEST_MONTH} °C. If it is in °F, add --units F."
        )
    name = file_stem(folder.resolve().name)
    trained = fit_model(
        sst, observed, Month(sst.months[-1]), recipe=recipe, leads=leads, seed=seed, name=name
    )
    card, dead = trained.model.card, trained.fit.dead
    if dead.all():
        raise ModelError(
            "Every network collapsed to a constant, from every seed: "
            "the paper's recipe finds nothing in the ocean "
            "for this target. Try --recipe outlook."
        )
    if dead.any():
        log.warning("%d of %d networks collapsed, and were replaced by the baseline.", dead.sum(), dead.size)
    for site, reason in card.left_out.items():
        log.warning("Left out %s. Its record is %s.", site, reason)
    sst, observed = sst.until(card.last_month), observed.until(card.last_month)
    scores = _hindcast_scores(
        sst, observed, recipe, HEADLINE_LEAD if HEADLINE_LEAD in leads else leads[0], mapper
    )
    return export.save_model(trained, card.model_copy(update={"hindcast": scores}), sst, folder)


def _hindcast_scores(
    sst: SstRecord, observed: Observed, recipe: Recipe, lead: int, mapper: Callable[..., Iterable[Any]]
) -> dict[str, Any]:
    """Each score as [value, low, high], over the last 25 years or as many as the record leaves."""
    last = Month(sst.months[-1])
    for years in range(HINDCAST_YEARS, 0, -hindcast.REFIT_YEARS):
        first = Month.of(last.plus(1).year - years, 1)
        try:
            forecasts = hindcast.hindcast(
                sst, observed, first, last, recipe=recipe, leads=[lead], mapper=mapper
            )
        except InputError:
            continue
        cases = hindcast.as_cases(hindcast.with_outcomes(forecasts, observed))
        summary = seasonal.summary(cases)
        scores = {name: [round(x, 4) if np.isfinite(x) else None for x in summary[name]] for name in SCORES}
        return {"from": str(first), "to": str(last), "lead": lead, "forecasts": len(cases["sd"])} | scores
    log.warning("The record is too short for a hindcast, so the card has no scores.")
    return {}
