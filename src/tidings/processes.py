"""Workers and child processes, none of which outlives its parent."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import forkserver

from tidings.imports import bar_needless_imports

_PR_SET_PDEATHSIG = 1
_has_fork_server = threading.Event()


def end_with_parent() -> None:
    """On Linux, a parent that is killed leaves no child that holds its ports or locks."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def start_fork_server(imports: Sequence[str]) -> None:
    """From now on, pools are of processes. Their server imports these modules while the caller carries on."""
    multiprocessing.set_forkserver_preload(list(imports))
    forkserver.ensure_running()
    _has_fork_server.set()


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command answers Ctrl-C
    bar_needless_imports()
    threading.Thread(target=_end_with_the_command, daemon=True).start()


def _end_with_the_command() -> None:
    if command := multiprocessing.parent_process():
        command.join()
        os._exit(1)


@contextmanager
def pool(size: int) -> Iterator[Executor]:
    """Threads, or processes if a fork server was started: those do not share the interpreter's lock."""
    workers: Executor = ThreadPoolExecutor(size)
    if size > 1 and _has_fork_server.is_set():
        workers = ProcessPoolExecutor(size, multiprocessing.get_context("forkserver"), _prepare_worker)
    try:
        yield workers
    except BaseException:
        if isinstance(workers, ProcessPoolExecutor):
            workers.terminate_workers()
        workers.shutdown(wait=False, cancel_futures=True)
        raise
    workers.shutdown()
