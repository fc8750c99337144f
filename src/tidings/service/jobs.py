"""A job: one predictand's model, the sites to report, and the observations that its forecasts may see."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tidings import files
from tidings.concepts.months import Month
from tidings.concepts.predictands import TEMPERATURE, Predictand
from tidings.errors import InputError, TidingsError
from tidings.forecast import recent, sites
from tidings.forecast.model import Model
from tidings.geography.places import DEFAULT_PLACE, Place, by_name
from tidings.service import observations
from tidings.service.sound_sst import SoundSst
from tidings.service.sources import ObservedSource
from tidings.store import named_sites, registry, trigger_sites
from tidings.store.database import queries
from tidings.store.files import models
from tidings.store.files.guidance_files import Supply
from tidings.store.files.recent_files import Snapshot
from tidings.store.home import Home

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """`trial` marks a model that is not in service, and `named` sites that the command named."""

    home: Home
    folder: Path
    model: Model
    sites: list[sites.Site]
    trial: bool
    named: bool
    snapshot: Snapshot | None = None
    guidance: Supply | None = None

    @property
    def predictand(self) -> str:
        return self.model.card.predictand


def prepare(
    home: Home,
    model_name: str | None = None,
    places: Sequence[Place] = (),
    predictand: Predictand | None = None,
) -> Job:
    """Check the model and the sites. Nothing is stored yet."""
    folder = (
        registry.find(home, model_name)
        if model_name
        else registry.in_service(home, predictand or TEMPERATURE)
    )
    model = models.in_folder(folder)
    card = model.card
    if predictand not in (None, card.quantity):
        raise InputError(f"The model {card.id} forecasts {card.predictand}. Leave out --predictand.")
    trial = bool(model_name) and card.id != registry.id_in_service(home, card.quantity)
    return _job(home, folder, model, places, trial=trial)


def _job(
    home: Home, folder: Path, model: Model, places: Sequence[Place], *, trial: bool, partly: bool = False
) -> Job:
    """With `partly`, the model need cover only some of the places."""
    if not all(place.point for place in places):
        known = by_name([DEFAULT_PLACE, *queries.places(home.database), *home.places])
        places = [sites.placed(model.domain, place, known) for place in places]
    if partly:
        places = [site.place for site in sites.covered(model, places)] or places
    return Job(home, folder, model, sites.choose(model, places, home.places), trial, bool(places))


def prepare_all(
    home: Home,
    model_name: str | None = None,
    places: Sequence[Place] = (),
    predictand: Predictand | None = None,
) -> tuple[list[Job], list[TidingsError]]:
    """The job that the options name, or else one for each predictand in service, and why any other has none.

    The first job covers all the places that were named. A later one that covers none of them is left out.
    """
    if model_name or predictand:
        return [prepare(home, model_name, places, predictand)], []
    jobs = list[Job]()
    failures = list[TidingsError]()
    uncovered = list[TidingsError]()
    if not (in_service := registry.predictands_in_service(home)):
        raise InputError("tidings.toml turns every predictand off, so there is nothing to forecast.")
    for one in in_service:
        try:
            model = models.in_folder(folder := registry.in_service(home, one))
        except TidingsError as error:
            failures.append(error)
            continue
        try:
            jobs.append(_job(home, folder, model, places, trial=False, partly=bool(jobs)))
        except InputError as error:
            (uncovered if places or one != TEMPERATURE else failures).append(error)
    if not jobs:
        raise (failures or uncovered)[0]
    for reason in uncovered:
        log.warning("%s", reason)
    stations = sites.stations_of([job.model for job in jobs], queries.places(home.database))
    # In a home of stations, the other models report at those stations, and not at the default place.
    if stations is not None and not (places or home.places):
        jobs = [
            job
            if job.model.domain.lists_its_series
            else job._replace(sites=sites.covered(job.model, stations))
            for job in jobs
        ]
    return jobs, failures


def register(job: Job) -> Job:
    """Store the model and the sites, so that the months to come get their rows."""
    home = job.home
    model = job.model
    files.remove_leftovers(home.path)
    configured = home.places
    also = (
        sites.choose(model, (), configured)
        if model.domain.lists_its_series
        else sites.with_users_areas(model, sites.covered(model, configured))
    )
    of_triggers = trigger_sites.to_store(home, model)
    stored = named_sites.add(home, [site.place for site in (*job.sites, *also, *of_triggers)])
    registry.register(home, job.folder)
    return job._replace(
        sites=list({place.name: sites.locate(model, place) for place in stored[: len(job.sites)]}.values())
    )


def may_observe(job: Job, source: ObservedSource) -> bool:
    return job.model.uses_recent and observations.has_source(job.model, source)


def with_observations(
    jobs: Sequence[Job], source: ObservedSource, first: Month, last: Month, sound: SoundSst
) -> list[Job]:
    """Give each job the observations that its forecasts from these SST months may see.

    A job whose source fails goes without, since its model is calibrated for that. Observations that the
    command named must suit one job, and the others take those of the settings.
    """

    def snapshot(job: Job, origin: ObservedSource) -> Snapshot | None:
        if not may_observe(job, origin):
            return None
        checked = observations.of_model(
            job.model, origin, first.plus(1 - recent.MEMORY_MONTHS), sound.witness
        )
        for fault in (*checked.faults[:3], *checked.rejected[-3:]):
            log.warning("%s", fault)
        return Snapshot.of(job.model, checked.observed, first, last)

    snapshots = dict[str, Snapshot | None]()
    refusals = []
    for job in jobs if source.named else ():
        try:
            snapshots[job.predictand] = snapshot(job, source)
        except InputError as error:
            refusals.append(error)
    if refusals and not snapshots:
        raise refusals[0]
    usual = replace(source, named=None, unit=None, variable=None) if source.named else source
    for job in jobs:
        try:
            if job.predictand not in snapshots:
                snapshots[job.predictand] = snapshot(job, usual)
        except TidingsError as error:
            log.warning("The %s forecast goes without recent observations. %s", job.predictand, error)
    return [job._replace(snapshot=snapshots.get(job.predictand)) for job in jobs]


def with_guidance(jobs: Sequence[Job], source: ObservedSource, months: Sequence[Month]) -> list[Job]:
    """Guidance that the command named must suit one job, and the others take that of the settings."""
    if not (source.guidance or any(job.model.statistics.guided for job in jobs)):
        return list(jobs)
    from tidings.service import guidance_source

    supplies = dict[str, Supply | None]()
    refusals = []
    for job in sorted(jobs, key=lambda one: not one.model.statistics.guided) if source.guidance else ():
        try:
            supplies[job.predictand] = guidance_source.supply(source, job.model, months)
        except InputError as error:
            refusals.append(error)
    if refusals and not supplies:
        raise refusals[0]
    usual = replace(source, guidance=())
    return [
        job._replace(
            guidance=supplies.get(job.predictand) or guidance_source.supply(usual, job.model, months)
        )
        for job in jobs
    ]
