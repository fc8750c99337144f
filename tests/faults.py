"""A poll in a process of its own that meets a fault: python -m tests.faults DATE FAULT AMOUNT."""

import os
import resource
import signal
import subprocess
import sys
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import sqlalchemy

from tidings import months
from tidings.service import monthly
from tidings.service.polling import poll
from tidings.store.home import Home


def start_poll(date, fault="none", amount=0):
    command = [sys.executable, "-m", "tests.faults", date, fault, str(amount)]
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], stderr=subprocess.PIPE, text=True)


def main(date, fault, amount):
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


if __name__ == "__main__":
    main(*sys.argv[1:])
