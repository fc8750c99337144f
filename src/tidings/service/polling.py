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
NEWS_MONTHS = 3


def poll(home: Home, step: Step = monthly.directly) -> str:
    """Each stage runs even if one before it failed. What to do is read from the store, so a rerun resumes."""
    with (
        alerts.on_failure(home, "The daily poll"),
        home.lock("poll"),
        runs.recorded(home.database, "poll") as notes,
    ):
        _poll(home, step, notes)
    alerts.heartbeat()
    return " ".join(notes)


def _poll(home: Home, step: Step, notes: list[str]) -> None:
    failures: list[str] = []

    @contextmanager
    def stage() -> Iterator[None]:
        try:
            yield
        except NotPublishedError as error:
            notes.append(str(error))
        except (TidingsError, OSError) as error:
            failures.append(str(error))

    job = step(monthly.enrol)(monthly.prepare(home))
    newest = None
    with stage():
        source = sources.sst_source(home)
        newest = step(find_newest)(source)
        before = _served_months(job)
        missed = before[-1].plus(1).through(newest - 1) if before else []
        for month in [*(missed if len(missed) <= CATCH_UP_MONTHS else ()), newest]:
            with stage():
                _issue(job, source, month, step, notes)
        with stage():
            _fill_history(job, source, newest, step, notes)
        if newest - 1 in before:
            with stage():
                _issue(job, source, newest.plus(-1), step, notes)
    if served := _served_months(job):
        latest = served[-1]
        with stage():
            notes.append(step(verification.verify)(home))
        with stage():
            step(backfill.write_missing_bulletins)(job, _awaiting_bulletins(home, latest))
        # An old month that someone ran by hand is not news.
        if latest == newest or Month.current() - latest <= NEWS_MONTHS:
            with stage():
                if sent := step(delivery.deliver)(home, latest):
                    notes.append(f"Sent {latest} to {len(sent)}.")
    alerts.if_overdue(home)
    if failures:
        raise UnavailableError(" ".join(dict.fromkeys(failures)))


def _served_months(job: Job) -> list[Month]:
    return [one.month for one in queries.served(queries.revisions(job.home.database), job.model.card.id)]


def _awaiting_bulletins(home: Home, newest: Month) -> list[Month]:
    """From the last month that has one; from the month before the newest, if that has one to revise."""
    recent = queries.revisions(home.database, newest.plus(-CATCH_UP_MONTHS - 1), newest)
    written = [one.month for one in recent if (home.bulletins / one.bulletin).exists()]
    return (newest.plus(-1) if newest - 1 in written else max(written, default=newest)).through(newest)


def find_newest(source: SstSource) -> Month:
    return source.newest()


def _issue(job: Job, source: SstSource, month: Month, step: Step, notes: list[str]) -> None:
    sst = step(fetch_month)(source, month)
    stored = queries.revisions(job.home.database, month, month)
    # A model that was just trained on a month has nothing to add to its forecast.
    if month <= job.model.card.last_month and any(
        one.digest == sst.digest and not one.trial for one in stored
    ):
        return
    _, revision = monthly.store_month(job, sst, step)
    if revision not in stored:
        notes.append(f"{'Revised' if stored else 'Issued'} {month}.")


def _fill_history(job: Job, source: SstSource, newest: Month, step: Step, notes: list[str]) -> None:
    """Every month since the model's training, so that there is a track record from the first day."""
    outcome = step(backfill.backfill)(job, source, job.model.card.last_month.plus(1).through(newest - 1))
    if outcome.stored:
        notes.append(f"Backfilled {len(outcome.stored)} months.")
    if faults := [error for error in outcome.failed.values() if not isinstance(error, NotPublishedError)]:
        raise UnavailableError(f"{len(faults)} past months could not be done. The first: {faults[0]}")
