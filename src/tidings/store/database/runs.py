"""The history of the service's jobs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import Row, func, insert, select, update

from tidings import files
from tidings.concepts import months
from tidings.errors import TidingsError, UnavailableError
from tidings.store.database.connection import Database
from tidings.store.database.schema import runs
from tidings.store.home import Home

type Result = Literal["promoted", "rejected", "kept"]


@dataclass
class Report:
    """`result` is how a retraining ended."""

    notes: list[str] = field(default_factory=list)
    result: Result | None = None


def describe(error: BaseException) -> str:
    """Our own errors are written to hold no secret; of any other, only the kind is safe to keep."""
    return (
        str(error) if isinstance(error, TidingsError | OSError) else f"{type(error).__name__}; see the log."
    )


def _sign_of_life(home: Home, run: int | None) -> Path:
    return home.path / f".run-{run}.lock"


def outcome(home: Home, run: Row[Any]) -> str:
    """A job that was killed could not say so: it is still recorded as running, and holds its file no more."""
    if run.outcome == "running" and not files.is_held(_sign_of_life(home, run.id)):
        now = home.database.rows(select(runs.c.outcome).where(runs.c.id == run.id))[0][0]
        return "interrupted" if now == "running" else str(now)
    return str(run.outcome)


@contextmanager
def recorded(home: Home, job: str, subject: str = "") -> Iterator[Report]:
    """Record a job, with what it puts in its report.

    Starting one clears up after any that was killed.
    """
    database = home.database

    def finish(run: int | None, outcome: str, detail: str = "", result: Result | None = None) -> None:
        try:
            with database.writing() as connection:
                ended = {"finished_at": months.now(), "outcome": outcome, "detail": detail, "result": result}
                connection.execute(update(runs).where(runs.c.id == run), ended)
        finally:
            _sign_of_life(home, run).unlink(missing_ok=True)

    alive = ExitStack()
    with home.lock():
        for earlier in database.rows(select(runs).where(runs.c.outcome == "running")):
            if outcome(home, earlier) == "interrupted":
                finish(earlier.id, "interrupted")
        with database.writing() as connection:
            started = {"job": job, "subject": subject, "started_at": months.now(), "outcome": "running"}
            run = connection.scalar(insert(runs).values(**started, detail="").returning(runs.c.id))
        alive.enter_context(files.held(_sign_of_life(home, run)))
    report = Report()
    try:
        yield report
    except BaseException as error:
        with suppress(UnavailableError):
            if isinstance(error, Exception):
                finish(run, "failed", describe(error), report.result)
            else:
                finish(run, "interrupted")
        raise
    else:
        finish(run, "ok", " ".join(report.notes), report.result)
    finally:
        alive.close()


def latest(database: Database, *outcomes: str) -> dict[str, Row[Any]]:
    """The last run of each job, or the last with one of these outcomes."""
    last = select(func.max(runs.c.id)).group_by(runs.c.job)
    if outcomes:
        last = last.where(runs.c.outcome.in_(outcomes))
    return {row.job: row for row in database.rows(select(runs).where(runs.c.id.in_(last)))}


def of_job(database: Database, job: str) -> list[Row[Any]]:
    return database.rows(select(runs).where(runs.c.job == job).order_by(runs.c.id))
