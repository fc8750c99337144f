"""Making a model: fit it, score its recipe by a hindcast, and save it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.windows import Horizon
from tidings.errors import InputError, ModelError
from tidings.forecast.card import Card
from tidings.geography.domains import Grid
from tidings.ingest.observed.checks import MOST_WARNINGS
from tidings.ingest.records import Observed, SstRecord
from tidings.skill import seasonal
from tidings.text import file_stem
from tidings.training import export, hindcast, references
from tidings.training.fit import Plan, fit_model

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


def check_destination(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Choose a new folder for the model, or remove that one.")


def train(
    sst: SstRecord,
    observed: Observed,
    folder: Path,
    plan: Plan,
    *,
    mapper: Callable[..., Iterable[Any]] = map,
) -> Card:
    check_destination(folder)
    model, dead = fit_model(
        sst, observed, Month(sst.months[-1]), replace(plan, name=file_stem(folder.resolve().name))
    )
    card = model.card
    if dead.all():
        raise ModelError(
            "Every network collapsed to a constant, from every seed: "
            "the paper's recipe finds nothing in the ocean "
            "for this target. Try --recipe outlook."
        )
    if dead.any():
        log.warning("%d of %d networks collapsed, and were replaced by the baseline.", dead.sum(), dead.size)
    for site, reason in list(card.left_out.items())[:MOST_WARNINGS]:
        log.warning("Left out %s. Its record is %s.", site, reason)
    if len(card.left_out) > MOST_WARNINGS:
        log.warning("The card lists all %d series that were left out.", len(card.left_out))
    sst, observed = sst.until(card.last_month), observed.until(card.last_month)
    window = model.windows[0]
    headline = Horizon(window, window.nearest_lead(model.leads(window)))
    scores = _hindcast_scores(sst, observed, Plan(plan.recipe, [headline], seed=plan.seed), mapper)
    return export.save_model(
        replace(model, card=card.model_copy(update={"hindcast": scores})), sst, observed, folder
    )


def _hindcast_scores(
    sst: SstRecord, observed: Observed, plan: Plan, mapper: Callable[..., Iterable[Any]]
) -> dict[str, Any]:
    """Each score as [value, low, high], over the last 25 years or as many as the record leaves."""
    last, ((window, lead),) = Month(sst.months[-1]), plan.horizons
    for years in range(HINDCAST_YEARS, 0, -hindcast.REFIT_YEARS):
        first = Month.of(last.plus(1).year - years, 1)
        try:
            forecasts = hindcast.hindcast(sst, observed, first, last, plan, mapper=mapper)
        except InputError:
            continue
        cases = references.as_cases(references.with_outcomes(forecasts, observed, window))
        if isinstance(observed.domain, Grid):
            cases = seasonal.select(cases, ~observed.domain.is_country[cases["position"]])
        if not len(cases["sd"]):
            continue
        summary = seasonal.summary(cases)
        scores = {name: [round(x, 4) if np.isfinite(x) else None for x in summary[name]] for name in SCORES}
        return {
            "from": str(first),
            "to": str(last),
            "window": window.months,
            "lead": lead,
            "forecasts": len(cases["sd"]),
        } | scores
    log.warning("The record is too short for a hindcast, so the card has no scores.")
    return {}
