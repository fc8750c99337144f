"""Scoring the forecasts whose period has ended, each against the source and normal of its own model."""

import logging
from collections import Counter
from itertools import chain

import numpy as np

from tidings.errors import InputError, ModelError, TidingsError
from tidings.forecast.model import Model
from tidings.forecast.sites import covered
from tidings.ingest.readings import WrongQuantityError
from tidings.months import Month
from tidings.service import observations
from tidings.service.sources import ObservedSource
from tidings.store import models, outcomes, queries, standing
from tidings.store.home import Home
from tidings.windows import WINDOWS, Window

log = logging.getLogger(__name__)


def verify(home: Home, source: ObservedSource, predictand: str | None = None) -> str:
    """Returns what was done. A model that the observations do not suit is passed over, unless all are.

    A site whose values cannot be right keeps those that it had. That is an error, once the rest are stored,
    and so is a source that fails.
    """
    first: dict[str, Month] = {}
    stored = queries.revisions(home.database, predictand=predictand)
    for revision in chain(*standing.by_predictand(stored)):  # if all refuse a file, temperature says why
        first.setdefault(revision.model, revision.month)
    added, revised = Counter[Window](), Counter[Window]()
    refusals, faults, verified = list[InputError](), list[str](), 0
    outages: list[TidingsError] = []
    for model_id, month in first.items():
        try:
            model = models.with_id(home, model_id)
            if not observations.has_source(model, source):
                continue
            checked = observations.of_model(model, source, month)
        except ModelError as error:
            log.warning("%s", error)
        except InputError as error:
            refusals.append(error)
        except TidingsError as error:
            outages.append(error)
        else:
            for window in model.windows:
                counts = _store(home, model, window, checked, month)
                added[window], revised[window] = added[window] + counts[0], revised[window] + counts[1]
            faults, verified = faults + checked.faults, verified + 1
    if outages or (refusals and not verified):
        raise (outages or refusals)[0]
    for refusal in refusals:
        if not (source.named and isinstance(refusal, WrongQuantityError)):
            log.warning("%s", refusal)
    if not verified:
        return (
            "Nothing to verify. Name the models' observations with --observed."
            if first
            else "Nothing to verify."
        )
    counted = (
        f"Observed {one.noun}s: {added[one]} new, {revised[one]} revised."
        for one in WINDOWS.values()
        if one in added
    )
    done = " ".join([*source.warnings, *counted])
    if faults:
        raise InputError(f"{done} {len(faults)} series were left as they were. {faults[0]}")
    return done


def _store(
    home: Home, model: Model, window: Window, checked: observations.Checked, first: Month
) -> tuple[int, int]:
    """The periods that follow the SST month `first`, that have ended, and that the record spans."""
    observed, half = checked.observed, window.months // 2
    last = min(observed.months[-1], Month.current().plus(-1))
    centres = np.arange(max(first + 1, observed.months[0] + half), last - half + 1)
    with home.lock():
        if centres.size:
            seen = observations.outcomes(model, observed, window, centres)
            outcomes.save(home, model, window, seen, checked.trusted, observed.title)
        with home.database.writing() as connection:
            return outcomes.fill(
                home, connection, model, window, covered(model, queries.places(home.database))
            )
