"""Making a model: fit it, score its recipe by a hindcast, and save it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.periods import Window
from tidings.errors import InputError, ModelError
from tidings.forecast.card import Card
from tidings.geography.domains import Domain, Grid
from tidings.ingest.guidance import FEWEST_YEARS, by_model
from tidings.ingest.observed.checks import MOST_WARNINGS
from tidings.ingest.records import Observed, SstRecord
from tidings.skill import by_site, seasonal
from tidings.text import file_stem
from tidings.training import baseline, export, hindcast, references
from tidings.training.fit import fit_model
from tidings.training.plans import Fold, Plan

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
_SCORED_FIELDS = (
    "departure", "sd", "opportunity", "observed", "trend", "trend_sd", "normal_sd",
    "sst_month", "lead", "window", "position", "weight",
)  # fmt: skip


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
    model, dead, _ = fit_model(
        sst, observed, Fold(Month(sst.months[-1])), replace(plan, name=file_stem(folder.resolve().name))
    )
    card = model.card
    if dead.all():
        raise ModelError(
            "Every network collapsed to a constant, from every seed: "
            "the paper's recipe finds nothing in the ocean "
            "for this target. Try --recipe outlook."
        )
    for name in by_model(plan.guidance).keys() - set(card.guidance):
        raise InputError(
            f"The guidance {name} shares under {FEWEST_YEARS} sound years with the observations, through "
            f"{card.trained_until}."
        )
    if dead.any():
        log.warning("%d of %d networks collapsed, and were replaced by the baseline.", dead.sum(), dead.size)
    for site, reason in list(card.left_out.items())[len(observed.left_out) :][:MOST_WARNINGS]:
        log.warning("Left out %s. Its record is %s.", site, reason)
    if len(card.left_out) > MOST_WARNINGS:
        log.warning("The card lists all %d series that were left out.", len(card.left_out))
    sst = sst.until(card.last_month)
    observed = observed.until(card.last_month)
    scores, by_site_and_season = _hindcast_scores(sst, observed.on(model.domain), plan, mapper)
    model = replace(model, card=card.model_copy(update={"hindcast": scores}))
    return export.save_model(model, sst, observed, plan.guidance, folder, by_site_and_season)


def _hindcast_scores(
    sst: SstRecord, observed: Observed, plan: Plan, mapper: Callable[..., Iterable[Any]]
) -> tuple[dict[str, Any], xr.Dataset | None]:
    """Over the last 25 years or as many as the record leaves, at each window's headline lead.

    The card's are for the first window, each as [value, low, high]. The others are by site and season.
    """
    last = Month(sst.months[-1])
    leads = {window: [window.nearest_lead(own)] for window, own in plan.leads.items()}
    leads = {
        one: own for one, own in leads.items() if not one.is_named or own != leads.get(Window(one.months))
    }
    for years in range(HINDCAST_YEARS, 0, -hindcast.REFIT_YEARS):
        first = Month.of(last.plus(1).year - years, 1)
        # The earliest refit is made last, so its failure would waste the others.
        if first.year - max(observed.first_month.year, Month(sst.months[0]).year) < baseline.FEWEST_YEARS:
            continue
        try:
            hindcasts = hindcast.as_if_live(
                sst,
                observed,
                first,
                last,
                Plan(plan.recipe, leads, seed=plan.seed, guidance=plan.guidance),
                mapper=mapper,
            )
        except InputError:
            continue
        scores, tables = _scored(hindcasts, observed)
        if scores:
            return {"from": str(first), "to": str(last)} | scores, xr.concat(tables, "row")
    log.warning("The record is too short for a hindcast, so the card has no scores.")
    return {}, None


def _scored(
    hindcasts: list[hindcast.Hindcast], observed: Observed
) -> tuple[dict[str, Any], list[xr.Dataset]]:
    """The first window's scores, and each window's table. It empties the list, to free memory."""
    scores: dict[str, Any] = {}
    tables: list[xr.Dataset] = []
    while hindcasts:
        cases = references.as_cases([hindcasts.pop()], observed, _SCORED_FIELDS)
        if len(cases["sd"]):
            tables.insert(0, by_site.scores(cases, has_trend=observed.predictand.has_trend))
        if not hindcasts:  # so that was the first
            scores = _for_the_card(cases, observed.domain)
    return scores, tables


def _for_the_card(cases: seasonal.Cases, domain: Domain) -> dict[str, Any]:
    """A grid's cells already count the land of its whole areas."""
    if isinstance(domain, Grid) and domain.is_area.any():
        cases = seasonal.select(cases, ~domain.is_area[cases["position"]])
    if not len(cases["sd"]):
        return {}
    summary = seasonal.summary(cases)
    about = {"window": int(cases["window"][0]), "lead": int(cases["lead"][0]), "forecasts": len(cases["sd"])}
    return about | {
        name: [round(figure, 4) if np.isfinite(figure) else None for figure in summary[name]]
        for name in SCORES
    }
