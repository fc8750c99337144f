"""The daily poll: work out what is missing, do it, and tell the operator what could not be done."""

from collections.abc import Iterator
from contextlib import contextmanager

from tidings.errors import NotPublishedError, TidingsError, UnavailableError
from tidings.ingest.records import SstSource, fetch_month
from tidings.months import Month
from tidings.service import alerts, backfill, delivery, monthly, sources, verification
from tidings.service.monthly import Job, Step
from tidings.store import queries, runs
from tidings.store.home import Home

# A longer gap is filled as a backfill, with no bulletins.
CATCH_UP_MONTHS = 24


def poll(home: Home, step: Step = monthly.directly) -> str:
    """Each stage runs even if one before it failed. What to do is read from the store, so a rerun resumes."""
    with alerts.on_failure(home, "The daily poll"), home.lock("poll"), runs.recorded(home, "poll") as notes:
        _Poll(home, step, notes).run()
    alerts.heartbeat()
    return " ".join(notes)


def find_newest(source: SstSource) -> Month:
    return source.newest()


class _Poll:
    def __init__(self, home: Home, step: Step, notes: list[str]) -> None:
        self.home, self.step, self.notes = home, step, notes
        self.failures: list[str] = []

    @contextmanager
    def stage(self) -> Iterator[None]:
        try:
            yield
        except NotPublishedError as error:
            self.notes.append(str(error))
        except (TidingsError, OSError) as error:
            self.failures.append(str(error))

    def run(self) -> None:
        home, step = self.home, self.step
        job = step(monthly.register)(monthly.prepare(home))
        with self.stage():
            source = sources.sst_source(home)
            try:
                self.issue_missing(job, source, step(find_newest)(source))
            finally:
                if not self.failures:
                    alerts.if_refused(home, source.refusals)
        if stored := _months_in_service(job):
            with self.stage():
                self.notes.append(step(verification.verify)(home))
            with self.stage():
                step(backfill.write_missing_bulletins)(job, _awaiting_bulletins(home, stored[-1]))
            with self.stage():
                if sent := step(delivery.deliver)(home):
                    self.notes.append(delivery.summary(sent))
        alerts.if_not_issued(home)
        if self.failures:
            raise UnavailableError(" ".join(dict.fromkeys(self.failures)))

    def issue_missing(self, job: Job, source: SstSource, newest: Month) -> None:
        """Also reads the last two months again, since providers revise them."""
        before = _months_in_service(job)
        missed = before[-1].plus(1).through(newest - 1) if before else []
        for month in [*(missed if len(missed) <= CATCH_UP_MONTHS else ()), newest]:
            with self.stage():
                self.issue(job, source, month)
        with self.stage():
            self.fill_history(job, source, newest)
        if newest - 1 in before:
            with self.stage():
                self.issue(job, source, newest.plus(-1))

    def issue(self, job: Job, source: SstSource, month: Month) -> None:
        sst = self.step(fetch_month)(source, month)
        stored = queries.revisions(self.home.database, month, month)
        # A model that was just trained on a month has nothing to add to its forecast.
        is_known = any(one.digest == sst.digest and not one.trial for one in stored)
        if is_known and month <= job.model.card.last_month:
            return
        revision = monthly.store_month(job, sst, self.step)
        if revision.trial:
            self.failures.append(f"The forecast from {month} is only a trial, because {revision.withheld}.")
        elif revision not in stored:
            done = "Held" if revision.state == "held" else "Revised" if stored else "Issued"
            self.notes.append(f"{done} {month}.")

    def fill_history(self, job: Job, source: SstSource, newest: Month) -> None:
        """Every month since the model's training, so that there is a track record from the first day."""
        stored = queries.revisions(self.home.database)
        done = {one.month for one in stored if one.model == job.model.card.id and not one.trial}
        wanted = [
            month for month in job.model.card.last_month.plus(1).through(newest - 1) if month not in done
        ]
        outcome = self.step(backfill.store_months)(job, source, wanted)
        if outcome.stored:
            self.notes.append(f"Backfilled {len(outcome.stored)} months.")
        if faults := [error for error in outcome.failed.values() if not isinstance(error, NotPublishedError)]:
            raise UnavailableError(f"{len(faults)} past months could not be done. The first: {faults[0]}")


def _months_in_service(job: Job) -> list[Month]:
    """Those that the service has dealt with, whether or not it published them."""
    return [
        one.month
        for one in queries.revisions(job.home.database)
        if not one.trial and one.month < Month.current()
    ]


def _awaiting_bulletins(home: Home, newest: Month) -> list[Month]:
    """From the last month that has one; from the month before the newest, if that has one to revise."""
    recent = queries.revisions(home.database, newest.plus(-CATCH_UP_MONTHS - 1), newest)
    written = [one.month for one in recent if (home.bulletins / one.bulletin).exists()]
    return (newest.plus(-1) if newest - 1 in written else max(written, default=newest)).through(newest)
