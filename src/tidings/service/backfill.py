"""Many months: each input read once, scored in batches, and stored one month at a time."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tidings.errors import InputError, TidingsError
from tidings.ingest.records import SstMonth, SstSource
from tidings.months import Month
from tidings.progress import progress
from tidings.publish import archive
from tidings.service import monthly
from tidings.service.cluster import workers
from tidings.store import issued, queries, runs
from tidings.store.standing import Revision

BATCH_MONTHS = 12
FIRST_MONTH = Month.of(1850, 1)  # where COBE-SST2 begins


class IncompleteError(TidingsError):
    """Some months could not be done. The others are stored."""


@dataclass
class Outcome:
    stored: list[Revision] = field(default_factory=list)
    skipped: list[Month] = field(default_factory=list)
    failed: dict[Month, TidingsError] = field(default_factory=dict)

    def __str__(self) -> str:
        states = [revision.state for revision in self.stored]
        counts = f"Stored {len(self.stored)} months"
        if "held" in states:
            counts += f", of which {states.count('held')} are held (see `tidings status`)"
        if "trial" in states:
            counts += f", of which {states.count('trial')} are trials"
        counts += f"; {len(self.skipped)} were already there"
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


def backfill(job: monthly.Job, source: SstSource, months: Sequence[Month], *, bulletins: bool = False) -> str:
    """Forecast from these months, and say what became of them. It is an error if any could not be done."""
    with runs.recorded(job.home, "backfill", f"{months[0]} {months[-1]}") as notes:
        job = monthly.register(job)
        outcome = store_months(job, source, months)
        if bulletins:
            write_missing_bulletins(job, months)
        elif any(revision.number > 1 for revision in outcome.stored):
            archive.write(job.home)
        if outcome.failed:
            raise IncompleteError(str(outcome))
        notes.append(str(outcome))
    return str(outcome)


def _score_batch(
    folder: Path, source: SstSource, batch: dict[Month, str | None]
) -> dict[Month, issued.Scored | TidingsError | None]:
    """All that a worker does.

    It writes nothing, and gives None for a month whose map has the digest given.
    """
    read = dict(zip(batch, source.read(list(batch)), strict=True))
    new = [sst for sst in read.values() if isinstance(sst, SstMonth) and sst.digest != batch[sst.month]]
    scored = {one.sst.month: one for one in monthly.score(issued.model_in(folder), new)} if new else {}
    return {month: scored.get(month) if isinstance(sst, SstMonth) else sst for month, sst in read.items()}


def store_months(job: monthly.Job, source: SstSource, months: Sequence[Month]) -> Outcome:
    """A month whose map is unchanged is not scored again, so a rerun resumes. The job must be registered."""
    home, outcome = job.home, Outcome()
    own = [one for one in queries.revisions(home.database) if one.trial == job.trial]
    newest = {one.month: one for one in sorted(own, key=lambda one: one.number)}
    done = {
        month: one.digest
        for month, one in newest.items()
        if one.model == job.model.card.id and issued.has_grid(home, one)
    }
    source = source.for_many(months) if months else source
    batches = [
        {month: done.get(month) for month in months[start : start + BATCH_MONTHS]}
        for start in range(0, len(months), BATCH_MONTHS)
    ]
    with workers(home) if batches else nullcontext(map) as mapper:
        scored = mapper(partial(_score_batch, job.folder.absolute(), source), batches)
        results = (item for batch in scored for item in batch.items())
        for month, result in progress(results, "Backfilling", len(months)):
            if isinstance(result, TidingsError):
                outcome.failed[month] = result
                continue
            revision, is_new = (
                issued.store(home, job.model, result, trial=job.trial) if result else (None, False)
            )
            if revision and is_new:
                outcome.stored.append(revision)
            else:
                outcome.skipped.append(month)
    return outcome


def write_missing_bulletins(job: monthly.Job, months: Sequence[Month]) -> None:
    """For the service's revisions that stand, or for a trial's own."""
    revisions = queries.revisions(job.home.database, months[0], months[-1])
    wanted = [
        one
        for one in revisions
        if one.state != "withdrawn" and (one.model == job.model.card.id if job.trial else not one.trial)
    ]
    missing = [revision for revision in wanted if not monthly.bulletin_path(job, revision).exists()]
    for revision in progress(missing, "Writing bulletins", len(missing)):
        monthly.write_bulletin(job, revision)
    archive.write(job.home)
