"""A poll in a process of its own that meets a fault."""

import multiprocessing
import os
import resource
import signal
from datetime import UTC, datetime
from itertools import count

import sqlalchemy

from tidings.concepts import months
from tidings.service import monthly
from tidings.service.polling import poll
from tidings.store.home import Home

# Each poll is forked from a process that has done the imports, which would otherwise take most of its time.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [__name__, "alembic.command", "dask.array", "psycopg", "tidings.ingest.observed.reader"]
)


def start_poll(date, fault="none", amount=0):
    process = _PROCESSES.Process(target=_poll, args=(dict(os.environ), date, fault, amount))
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


def _poll(environment, date, fault, amount):
    os.environ.clear()
    os.environ.update(environment)
    months.now = lambda: datetime.fromisoformat(date).replace(tzinfo=UTC)
    chances = count()

    def perhaps_die(*_):
        if next(chances) == int(amount):
            os.kill(os.getpid(), signal.SIGKILL)

    def before_each(function):
        perhaps_die()
        return function

    if fault == "kill before commit":
        sqlalchemy.event.listen(sqlalchemy.Engine, "commit", perhaps_die)
    if fault == "largest file":
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(amount), int(amount)))
    poll(Home(), before_each if fault == "kill before step" else monthly.directly)
