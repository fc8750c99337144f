"""Limits on the whole of a wait. A socket's own timeout starts afresh with every byte that arrives."""

import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress


def within[T](seconds: float, work: Callable[[], T]) -> T:
    """The result of `work`, or TimeoutError.

    Late work is abandoned, so it must be harmless if it finishes.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)


@contextmanager
def hanging_up_after(seconds: float, descriptor: int) -> Iterator[threading.Event]:
    """Shut a socket down if the block is still running by then, which makes its blocked call fail.

    The event says whether that happened.
    """
    expired = threading.Event()
    with socket.socket(fileno=socket.dup(descriptor)) as duplicate:

        def hang_up() -> None:
            expired.set()
            with suppress(OSError):
                duplicate.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, hang_up)
        timer.daemon = True
        timer.start()
        try:
            yield expired
        finally:
            timer.cancel()
