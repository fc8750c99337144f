"""Progress of long work, on standard error."""

import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator

log = logging.getLogger(__name__)
LOG_EVERY_SECONDS = 5


def progress[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items` under a bar on a terminal, and with a line now and then in a log."""
    if threading.current_thread() is threading.main_thread() and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, description, total, console=Console(stderr=True), transient=True)
        return
    logged = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - logged > LOG_EVERY_SECONDS:
            log.info("%s: %d of %d", description, done, total)
            logged = time.monotonic()
