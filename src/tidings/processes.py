"""Child processes that cannot outlive their parent."""

import ctypes
import multiprocessing
import platform
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def end_with_parent() -> None:
    """On Linux, a parent that is killed leaves no child that holds its ports or locks."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _reuse_freed_memory() -> None:
    """glibc returns each large array's pages to the system, and the next array must fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)


def _prepare_worker() -> None:
    end_with_parent()
    _reuse_freed_memory()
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
