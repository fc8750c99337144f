"""Scoring forecasts whose period has ended: an area's by its model's source, and a town's by its station."""

import logging
from collections import Counter
from functools import partial
from itertools import chain

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.periods import MONTH, offsets
from tidings.errors import InputError, ModelError, TidingsError
from tidings.forecast.model import Model
from tidings.forecast.sites import covered
from tidings.ingest.readings import WrongQuantityError
from tidings.service import observations, station_reports
from tidings.service.sound_sst import SoundSst
from tidings.service.sources import ObservedSource
from tidings.store import registry, standing
from tidings.store.database import queries
from tidings.store.database.rejected_months import Rejected
from tidings.store.files import models, outcomes
from tidings.store.home import Home

log = logging.getLogger(__name__)


def verify(
    home: Home, source: ObservedSource, predictand: str | None = None, stations: str | None = None
) -> str:
    """Verify the areas, and then the towns. A fault in either stops neither. Returns what was done.

    `stations` is where the command says that their reports are.
    """
    done = []
    faults = []
    for part in (partial(_verify_areas, home, source), partial(station_reports.verify, source, stations)):
        try:
            done.append(part(predictand))
        except TidingsError as error:
            faults.append(error)
    if faults:
        for words in filter(None, [*done, *faults[1:]]):
            log.info("%s", words)
        raise faults[0]
    return " ".join(filter(None, done))


def _verify_areas(home: Home, source: ObservedSource, predictand: str | None) -> str:
    """A model that the observations do not suit is passed over.

    These are errors, once all the rest is stored: a source that fails; observations that suit no model at
    all; a predictand in service whose own source suits none of its models; and a site whose values cannot be
    right, which keeps its earlier verifications.
    """
    first: dict[str, standing.Revision] = {}
    stored = queries.revisions(home.database, predictand=predictand)
    for revision in chain(*standing.by_predictand(stored)):  # if all refuse a file, temperature says why
        first.setdefault(revision.model, revision)
    added = Counter[str]()
    revised = Counter[str]()
    refusals = list[tuple[str, InputError]]()
    faults = list[str]()
    verified = set[str]()
    outages: list[TidingsError] = []
    sound = SoundSst(home)
    rejected = set[Rejected]()
    # Trials and older models come last, since they also go without what the one in service rejects.
    newest = {
        one.predictand: one.model for one in sorted(stored, key=lambda one: (not one.trial, one.issued_at))
    }
    for model_id, revision in sorted(first.items(), key=lambda item: item[0] not in newest.values()):
        month = revision.month
        try:
            model = models.with_id(home, model_id)
            if not observations.has_source(model, source):
                continue
            checked = observations.of_model(model, source, month, sound.witness)
        except ModelError as error:
            log.warning("%s", error)
        except InputError as error:
            refusals.append((revision.predictand, error))
        except TidingsError as error:
            outages.append(error)
        else:
            for length in model.centres:
                new, changed = _store(home, model, length, checked, month)
                noun = "months" if length == MONTH.months else "seasons"
                added[noun] += new
                revised[noun] += changed
            faults += checked.faults
            rejected.update(checked.rejected)
            verified.add(revision.predictand)
    in_service = {one.name for one in registry.predictands_in_service(home)}
    must_be_verified = set() if source.named else in_service - verified
    unverified = [error for name, error in refusals if not verified or name in must_be_verified]
    if outages or unverified:
        raise (outages or unverified)[0]
    for _, refusal in refusals:
        if not (source.named and isinstance(refusal, WrongQuantityError)):
            log.warning("%s", refusal)
    if not verified:
        return (
            "No area is verified: name their observations with --observed." if first else "Nothing to verify."
        )
    counted = (
        f"Observed {noun}: {added[noun]} new, {revised[noun]} revised."
        for noun in sorted(added, reverse=True)
    )
    done = " ".join([*source.warnings, *counted, *map(str, sorted(rejected)[-3:])])
    if faults:
        raise InputError(f"{done} {len(faults)} series were left as they were. {faults[0]}")
    return done


def _store(
    home: Home, model: Model, length: int, checked: observations.Checked, first: Month
) -> tuple[int, int]:
    """The periods that follow the SST month `first`, that have ended, and that the record spans.

    A period with a rejected month is left as it was.
    """
    observed = checked.observed
    around = offsets(length)
    start, end = (observed.months[edge] + offsets(observed.period_months)[edge] for edge in (0, -1))
    centres = np.arange(max(first + 1, start - around[0]), min(end, Month.current() - 1) - around[-1] + 1)
    centres = centres[np.isin(centres % 12, model.centres[length])]
    spoiled = [one.month - offset for one in checked.rejected for offset in around]
    centres = np.setdiff1d(centres, np.array(spoiled, int))
    with home.lock():
        if centres.size:
            seen = observations.outcomes(model, observed, length, centres)
            outcomes.save(home, model, length, seen, checked.trusted, observed.title)
        with home.database.writing() as connection:
            return outcomes.fill(
                home, connection, model, length, covered(model, queries.places(home.database))
            )
