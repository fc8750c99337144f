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
from tidings.store import issued, queries

BATCH_MONTHS = 12
FIRST_MONTH = Month.of(1850, 1)  # where COBE-SST2 begins


@dataclass
class Outcome:
    stored: list[Month] = field(default_factory=list)
    skipped: list[Month] = field(default_factory=list)
    failed: dict[Month, TidingsError] = field(default_factory=dict)

    def __str__(self) -> str:
        counts = f"Stored {len(self.stored)} months; {len(self.skipped)} were already there"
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


def _score_batch(
    folder: Path, source: SstSource, months: list[Month]
) -> dict[Month, issued.Scored | TidingsError]:
    """All that a worker does. It writes nothing."""
    read = dict(zip(months, source.read(months), strict=True))
    good = [sst for sst in read.values() if isinstance(sst, SstMonth)]
    scored = iter(monthly.score(issued.model_in(folder), good) if good else ())
    return {month: next(scored) if isinstance(sst, SstMonth) else sst for month, sst in read.items()}


def backfill(
    job: monthly.Job, source: SstSource, months: Sequence[Month], *, bulletins: bool = False
) -> Outcome:
    """Months that this model has already issued are skipped unread, so a rerun resumes. Nothing is sent."""
    home, outcome = job.home, Outcome()
    done = {
        revision.month for revision in queries.revisions(home.database) if revision.model == job.model.card.id
    }
    outcome.skipped = [month for month in months if month in done]
    wanted = [month for month in months if month not in done]
    source = source.for_many(wanted) if wanted else source
    job = monthly.enrol(job)
    batches = [wanted[start : start + BATCH_MONTHS] for start in range(0, len(wanted), BATCH_MONTHS)]
    with workers(home) if batches else nullcontext(map) as mapper:
        results = (
            item
            for batch in mapper(partial(_score_batch, job.folder.absolute(), source), batches)
            for item in batch.items()
        )
        for month, result in progress(results, "Backfilling", len(wanted)):
            if isinstance(result, TidingsError):
                outcome.failed[month] = result
            else:
                _, new = issued.store(home, job.model, result, trial=job.trial)
                (outcome.stored if new else outcome.skipped).append(month)
    if bulletins:
        write_missing_bulletins(job, months)
    return outcome


def write_missing_bulletins(job: monthly.Job, months: Sequence[Month]) -> None:
    revisions = queries.revisions(job.home.database, months[0], months[-1])
    missing = [revision for revision in revisions if not monthly.bulletin_path(job, revision).exists()]
    for revision in progress(missing, "Writing bulletins", len(missing)):
        monthly.write_bulletin(job, revision)
    archive.write(job.home)
