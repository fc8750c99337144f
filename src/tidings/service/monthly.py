"""The steps of a month, in order. The command line calls them directly; the flows wrap them as tasks."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from tidings.concepts.months import Month
from tidings.errors import InputError
from tidings.ingest.records import SstMonth, SstSource, fetch_month
from tidings.publish import bulletin_files
from tidings.service import jobs
from tidings.service.jobs import Job
from tidings.service.sound_sst import SoundSst
from tidings.service.sources import ObservedSource
from tidings.store import issuing
from tidings.store.files import forecast_files
from tidings.store.standing import Revision

log = logging.getLogger(__name__)


class Step(Protocol):
    """How a step is run."""

    def __call__[**P, T](self, function: Callable[P, T], /) -> Callable[P, T]: ...


def directly[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    return function


def fetch_sst(source: SstSource, month: Month, sound: SoundSst) -> SstMonth:
    sst = fetch_month(source, month)
    sound.look_back(source, month)
    return sound.vet(sst)


def store_month(job: Job, sst: SstMonth, step: Step = directly) -> Revision:
    """The job must be registered."""
    best = step(issuing.best_input)(job.home, sst) if sst.fallback else sst
    made = step(forecast_files.forecast_months)(
        job.model,
        [best],
        job.snapshot.observed if job.snapshot else None,
        job.guidance.maps if job.guidance else None,
    )
    ((revision, is_new),) = step(issuing.store)(
        job.home, job.model, made, job.snapshot, job.guidance, trial=job.trial
    )
    fate = "is stored" if is_new else "was already stored"
    log.info(
        "%s %s as revision %d (%s, %s).", revision.label, fate, revision.number, revision.kind, revision.state
    )
    if revision.state == "held":
        log.warning("It is held, because %s. `tidings release %s` issues it.", revision.reason, sst.month)
    elif revision.withheld:
        log.warning("No flags are raised, because %s.", revision.withheld)
    for name, _, fault in job.guidance.uses[sst.month] if job.guidance else ():
        if fault:
            log.warning("The guidance %s is not used, because %s.", name, fault)
    return revision


def issue_month(
    prepared: Sequence[Job], source: SstSource, observed: ObservedSource, month: Month, step: Step = directly
) -> tuple[list[Revision], Path]:
    """Fetch and check, forecast and flag, store, and write one bulletin for all the jobs."""
    if not (in_season := [job for job in prepared if job.model.card.forecasts_from(month)]):
        prepared[0].model.require(prepared[0].model.main_window, sst_month=month)
    prepared, sound = in_season, SoundSst(prepared[0].home)
    sst = step(fetch_sst)(source, month, sound)
    guided = jobs.with_guidance(prepared, observed, [month])
    with_observations = step(jobs.with_observations)(guided, observed, month, month, sound)
    ready = [step(jobs.register)(job) for job in with_observations]
    revisions = [store_month(job, sst, step) for job in ready]
    if not (standing := [one for one in revisions if one.state != "withdrawn"]):
        first = revisions[0]
        raise InputError(
            f"This SST gave revision {first.number} of {first.label}, which was withdrawn: {first.reason}. "
            f"Give corrected SST, or restore it with `tidings release {month} --revision {first.number}`."
        )
    home = ready[0].home
    named = [site.place for site in ready[0].sites] if ready[0].named else []
    bulletin = step(bulletin_files.write)(home, standing, named)
    step(bulletin_files.after_change)(home, [month])
    return standing, bulletin
