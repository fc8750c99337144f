"""Child processes that cannot outlive their parent."""

import ctypes
import multiprocessing
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

_PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    """On Linux, a parent that is killed leaves no child that holds its ports or locks."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _prepare_worker() -> None:
    end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C


@contextmanager
def pool(size: int) -> Iterator[Executor]:
    """Forked processes, which start at once and do not share the interpreter's lock.

    Forking is safe only on Linux, and before any other thread has started. Elsewhere, as under Prefect, the
    workers are threads.
    """
    workers: Executor = ThreadPoolExecutor(size)
    if size > 1 and sys.platform == "linux" and threading.active_count() == 1:
        workers = ProcessPoolExecutor(size, multiprocessing.get_context("fork"), _prepare_worker)
        workers.submit(int)  # the first task forks them all
    try:
        yield workers
    except BaseException:
        workers.shutdown(wait=False, cancel_futures=True)
        for child in multiprocessing.active_children() if isinstance(workers, ProcessPoolExecutor) else ():
            child.terminate()
        raise
    workers.shutdown()
