"""Many months: each input read once, and forecast and stored in batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tidings.concepts.months import Month
from tidings.errors import InputError, TidingsError
from tidings.forecast.card import Card
from tidings.forecast.guidance import Maps
from tidings.ingest.records import Observed, SstMonth, SstSource
from tidings.progress import progress
from tidings.service import jobs
from tidings.service.cluster import workers
from tidings.service.jobs import Job
from tidings.service.sound_sst import SoundSst
from tidings.service.sources import ObservedSource
from tidings.store import issuing
from tidings.store.database import events, queries, runs
from tidings.store.files import forecast_files, models
from tidings.store.files.forecast_files import MonthForecast
from tidings.store.standing import Revision

BATCH_MONTHS = 12
WORKERS = 2
FIRST_MONTH = Month.of(1850, 1)  # where COBE-SST2 begins
type _Batch = dict[Month, SstMonth | TidingsError]


class IncompleteError(TidingsError):
    """Some months could not be done. The others are stored."""


@dataclass
class Outcome:
    stored: list[Revision] = field(default_factory=list)
    skipped: list[Month] = field(default_factory=list)
    out_of_season: list[Month] = field(default_factory=list)
    failed: dict[Month, TidingsError] = field(default_factory=dict)

    def __str__(self) -> str:
        states = [revision.state for revision in self.stored]
        counts = f"Stored {len(self.stored)} months"
        if "held" in states:
            counts += f", of which {states.count('held')} are held (see `tidings status`)"
        if "trial" in states:
            counts += f", of which {states.count('trial')} are trials"
        counts += f"; {len(self.skipped)} were already there"
        if self.out_of_season:
            counts += f"; {len(self.out_of_season)} lead to none of the model's seasons"
        failures = "".join(f"\n  {month}: {error}" for month, error in self.failed.items())
        return f"{counts}; {len(self.failed)} could not be done:{failures}" if failures else f"{counts}."


def month_range(first: Month, last: Month) -> list[Month]:
    if first > last:
        raise InputError(f"The range from {first} to {last} runs backwards.")
    if first < FIRST_MONTH or last > Month.current():
        raise InputError(
            f"There is no SST before {FIRST_MONTH} or after {Month.current()}. Narrow the range."
        )
    return first.through(last)


def backfill(
    prepared: Sequence[Job],
    source: SstSource,
    observed: ObservedSource,
    months: Sequence[Month],
    *,
    with_bulletins: bool = False,
) -> str:
    """Forecast from these months, and say what became of them. It is an error if any could not be done."""
    home = prepared[0].home
    with runs.recorded(home, "backfill", f"{months[0]} {months[-1]}") as run:
        ready = [jobs.register(job) for job in prepared]
        outcome = store_months(ready, source, observed, months)
        first = ready[0]
        # Drawing is slow to import, and most backfills draw nothing.
        if with_bulletins:
            from tidings.publish import bulletin_files

            named = [site.place for site in first.sites] if first.named else []
            bulletin_files.write_missing(home, months, named, first.model.card.id if first.trial else None)
        elif any(revision.number > 1 for revision in outcome.stored):
            from tidings.publish import bulletin_files

            histories = events.by_month(home.database, months[0], months[-1]).items()
            corrected = [
                month for month, own in histories if any(one[-1].kind == "corrected" for one in own.values())
            ]
            bulletin_files.after_change(home, corrected)
        if outcome.failed:
            raise IncompleteError(str(outcome))
        run.notes.append(str(outcome))
    return str(outcome)


class _Task(NamedTuple):
    """One job's share of the work. `done` holds the digest of each map that it need not forecast from."""

    folder: Path
    card: Card
    observed: Observed | None
    guidance: Maps | None
    done: dict[Month, str]


def _read_batch(source: SstSource, months: Sequence[Month], sound: SoundSst) -> _Batch:
    results = zip(months, source.read(months), strict=True)
    return {month: sound.vet(sst) if isinstance(sst, SstMonth) else sst for month, sst in results}


def _forecast_batch(
    tasks: Sequence[_Task], read: _Batch
) -> dict[Month, dict[int, MonthForecast] | TidingsError]:
    """All that a worker does.

    It writes nothing. A month's results are keyed by the position of their task.
    """
    good = [sst for sst in read.values() if isinstance(sst, SstMonth)]
    made: dict[Month, dict[int, MonthForecast]] = {sst.month: {} for sst in good}
    for position, task in enumerate(tasks):
        if new := [
            sst
            for sst in good
            if sst.digest != task.done.get(sst.month) and task.card.forecasts_from(sst.month)
        ]:
            for one in forecast_files.forecast_months(
                models.load(task.folder, task.card.id), new, task.observed, task.guidance
            ):
                made[one.sst.month][position] = one
    return {month: made[month] if isinstance(sst, SstMonth) else sst for month, sst in read.items()}


def _task(job: Job) -> _Task:
    own = [
        one
        for one in queries.revisions(job.home.database, predictand=job.predictand)
        if one.trial == job.trial
    ]
    newest = {one.month: one for one in sorted(own, key=lambda one: one.number)}
    done = {
        month: one.digest
        for month, one in newest.items()
        if one.model == job.model.card.id
        and one.state != "withdrawn"
        and forecast_files.exists(job.home, one)
        and one.has_all_of(job.guidance.uses.get(month, ()) if job.guidance else ())
    }
    return _Task(
        job.folder.absolute(),
        job.model.card,
        job.snapshot.observed if job.snapshot else None,
        job.guidance.maps if job.guidance else None,
        done,
    )


def store_months(
    ready: Sequence[Job], source: SstSource, observed: ObservedSource, months: Sequence[Month]
) -> Outcome:
    """A month whose map is unchanged is not forecast again, so a rerun resumes.

    The jobs must be registered.
    """
    home = ready[0].home
    outcome = Outcome()
    source = source.for_many(months)
    sound = SoundSst(home)
    sound.look_back(source, months[0])
    batches = [months[start : start + BATCH_MONTHS] for start in range(0, len(months), BATCH_MONTHS)]
    read: Iterable[_Batch] = (_read_batch(source, batch, sound) for batch in batches)
    if any(jobs.may_observe(job, observed) for job in ready):
        read = list(read)  # each month's map bears witness to its observations
    ready = jobs.with_guidance(ready, observed, months)
    ready = jobs.with_observations(ready, observed, months[0], months[-1], sound)
    with workers(home, min(WORKERS, len(batches))) as mapper:
        made = mapper(partial(_forecast_batch, [_task(job) for job in ready]), read)
        stored = (result for batch in made for result in _store_batch(ready, batch))
        for month, result in progress(stored, "Backfilling", len(months)):
            if isinstance(result, TidingsError):
                outcome.failed[month] = result
            elif result:
                outcome.stored.append(result)
            elif any(job.model.card.forecasts_from(month) for job in ready):
                outcome.skipped.append(month)
            else:
                outcome.out_of_season.append(month)
    return outcome


def _store_batch(
    ready: Sequence[Job], batch: dict[Month, dict[int, MonthForecast] | TidingsError]
) -> Iterable[tuple[Month, Revision | TidingsError | None]]:
    """For each month its first new revision, or why it could not be done, or None if it was there."""
    results: dict[Month, Revision | TidingsError | None] = {
        month: result if isinstance(result, TidingsError) else None for month, result in batch.items()
    }
    for at, job in enumerate(ready):
        if made := [result[at] for result in batch.values() if isinstance(result, dict) and at in result]:
            for revision, is_new in issuing.store(
                job.home, job.model, made, job.snapshot, job.guidance, trial=job.trial
            ):
                if is_new:
                    results[revision.month] = results[revision.month] or revision
    return results.items()
