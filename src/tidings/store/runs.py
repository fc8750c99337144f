"""The history of the service's jobs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Row, func, insert, select, update

from tidings import months
from tidings.errors import TidingsError, UnavailableError
from tidings.store.database import Database
from tidings.store.schema import runs


def describe(error: BaseException) -> str:
    """Our own errors are written to hold no secret; of any other, only the kind is safe to keep."""
    return (
        str(error) if isinstance(error, TidingsError | OSError) else f"{type(error).__name__}; see the log."
    )


@contextmanager
def recorded(database: Database, job: str) -> Iterator[list[str]]:
    """Record a job, with the notes that it adds to the list. One that is killed stays 'running'."""
    with database.writing() as connection:
        started = {"job": job, "started_at": months.now(), "outcome": "running", "detail": ""}
        run = connection.scalar(insert(runs).values(started).returning(runs.c.id))

    def finish(outcome: str, detail: str) -> None:
        with database.writing() as connection:
            ended = {"finished_at": months.now(), "outcome": outcome, "detail": detail}
            connection.execute(update(runs).where(runs.c.id == run), ended)

    notes: list[str] = []
    try:
        yield notes
    except BaseException as error:
        with suppress(UnavailableError):
            finish(*(("failed", describe(error)) if isinstance(error, Exception) else ("interrupted", "")))
        raise
    finish("ok", " ".join(notes))


def latest(database: Database, *outcomes: str) -> dict[str, Row[Any]]:
    """The last run of each job, or the last with one of these outcomes."""
    last = select(func.max(runs.c.id)).group_by(runs.c.job)
    if outcomes:
        last = last.where(runs.c.outcome.in_(outcomes))
    return {row.job: row for row in database.rows(select(runs).where(runs.c.id.in_(last)))}
