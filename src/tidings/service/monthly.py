"""The steps of a month, in order. The command line calls them directly; the flows wrap them as tasks."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, ParamSpec, Protocol, TypeVar

import numpy as np

from tidings import files
from tidings.errors import InputError
from tidings.forecast import sites
from tidings.forecast.model import Model
from tidings.forecast.predict import predict
from tidings.geography.places import DEFAULT_PLACE, Place
from tidings.ingest.records import SstMonth, SstSource, fetch_month
from tidings.months import Month
from tidings.publish import archive
from tidings.publish.bulletin import Bulletin
from tidings.publish.outlooks import Issue
from tidings.store import corrections, issued, named_sites, queries, registry
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.text import file_stem

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")


class Step(Protocol):
    """How a step is run."""

    def __call__(self, function: Callable[P, T], /) -> Callable[P, T]: ...


def directly(function: Callable[P, T]) -> Callable[P, T]:
    return function


class Job(NamedTuple):
    """A model and the sites to report. `trial` marks a model that is not in service, and `named` sites that
    the command named.
    """

    home: Home
    folder: Path
    model: Model
    sites: list[sites.Site]
    trial: bool
    named: bool


def prepare(home: Home, model_name: str | None = None, places: Sequence[Place] = ()) -> Job:
    """Check the model and the sites. Nothing is stored yet."""
    folder = registry.find(home, model_name) if model_name else registry.in_service(home)
    model = issued.model_in(folder)
    if model.card.gridded and not all(place.point for place in places):
        known = {
            one.name.casefold(): one
            for one in (DEFAULT_PLACE, *queries.places(home.database), *home.settings.places)
        }
        places = [place if place.point else known.get(place.name.casefold(), place) for place in places]
    trial = bool(model_name) and model.card.id != registry.id_in_service(home)
    return Job(home, folder, model, sites.choose(model, places, home.settings.places), trial, bool(places))


def register(job: Job) -> Job:
    """Store the model and the sites, so that the months to come get their rows."""
    home, model = job.home, job.model
    files.remove_leftovers(home.path)
    also = (
        sites.covered(model, home.settings.places)
        if model.card.gridded
        else sites.choose(model, (), home.settings.places)
    )
    stored = named_sites.add(home, [site.place for site in (*job.sites, *also)])
    registry.register(home, job.folder)
    return job._replace(
        sites=list({place.name: sites.locate(model, place) for place in stored[: len(job.sites)]}.values())
    )


def score(model: Model, months: Sequence[SstMonth]) -> list[issued.Scored]:
    """One batch through the network."""
    maps, numbers = np.stack([sst.values for sst in months]), np.array([sst.month for sst in months])
    forecasts = predict(model, maps, numbers, [sst.products for sst in months])
    return [issued.as_grid(model, sst, forecasts.isel(sst_month=at)) for at, sst in enumerate(months)]


def write_bulletin(job: Job, revision: Revision) -> Path:
    """A bulletin for sites that a command named does not replace the published one."""
    issue = Issue(job.home, revision)
    places = [site.place for site in job.sites]
    shown = sites.covered(issue.model, places) or sites.choose(issue.model, (), ())
    path = bulletin_path(job, revision)
    stored = queries.revisions(job.home.database, revision.month, revision.month)
    replaces = corrections.replaced_by(job.home, revision, stored)
    files.write(path, Bulletin(issue, shown, replaces=replaces).html())
    return path


def bulletin_path(job: Job, revision: Revision) -> Path:
    """One that is not published stays out of the folder that a web server may host."""
    path = (job.home.bulletins if revision.is_published else job.home.previews) / revision.bulletin
    if not job.named:
        return path
    return path.with_stem(f"{path.stem}_{file_stem(' '.join(site.name for site in job.sites))}")


def store_month(job: Job, sst: SstMonth, step: Step = directly) -> Revision:
    """The job must be registered."""
    (scored,) = step(score)(job.model, [step(issued.best_input)(job.home, sst) if sst.fallback else sst])
    revision, is_new = step(issued.store)(job.home, job.model, scored, trial=job.trial)
    fate = "is stored" if is_new else "was already stored"
    log.info(
        "%s %s as revision %d (%s, %s).", sst.month, fate, revision.number, revision.kind, revision.state
    )
    if revision.state == "held":
        log.warning("It is held, because %s. `tidings release %s` issues it.", revision.reason, sst.month)
    elif revision.withheld:
        log.warning("No flags are raised, because %s.", revision.withheld)
    return revision


def issue_month(job: Job, source: SstSource, month: Month, step: Step = directly) -> tuple[Revision, Path]:
    """Fetch and check, score and flag, store, and write the bulletin."""
    sst = step(fetch_month)(source, month)
    job = step(register)(job)
    revision = store_month(job, sst, step)
    if revision.state == "withdrawn":
        raise InputError(
            f"This SST gave revision {revision.number} of {month}, which was withdrawn: {revision.reason}. "
            f"Give corrected SST, or restore it with `tidings release {month} --revision {revision.number}`."
        )
    bulletin = step(write_bulletin)(job, revision)
    step(archive.write)(job.home)
    return revision, bulletin


def release(home: Home, month: Month, number: int | None = None) -> tuple[Revision, Path]:
    """Issue a held revision, or restore a withdrawn one, and publish its bulletin."""
    job = prepare(home)
    revision = corrections.release(home, month, number)
    path = bulletin_path(job, revision)
    if not path.exists():
        write_bulletin(job, revision)
    archive.write(home)
    return revision, path
