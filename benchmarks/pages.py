"""The web view, over HTTP, with one year stored and with sixty."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import requests

from benchmarks.harness import Inputs, Target, seconds
from tests import servers

PAGES = {
    "List page": ["/forecasts"],
    "History page": ["/history?site=Site+7"],
    "History page with its chart": ["/history?site=Site+7", "/pictures/history.png?site=Site+7"],
}


@contextmanager
def serving(home: Path) -> Iterator[tuple[Callable[..., None], int]]:
    """A function that fetches pages, and the server's process id."""
    port = servers.free_port()
    command = [sys.executable, "-m", "tidings", "web", "--home", str(home), "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server, requests.Session() as session:
        try:
            servers.wait_for(lambda: servers.listening(port))

            def fetch(*paths: str) -> None:
                for path in paths:
                    session.get(f"http://127.0.0.1:{port}{path}", timeout=600).raise_for_status()

            yield fetch, server.pid
        finally:
            server.terminate()


def web_pages(inputs: Inputs) -> Iterator[Target]:
    with (
        serving(inputs.stored_home(1, 100)) as (small, _),
        serving(inputs.stored_home(60, 100)) as (large, _),
    ):
        times = {}
        for name, paths in PAGES.items():
            one, times[name] = (
                seconds(lambda fetch=fetch, paths=paths: fetch(*paths), 31) for fetch in (small, large)
            )
            measured = f"{1e3 * times[name]:.3g} ms; one year {1e3 * one:.3g} ms"
            yield Target(f"{name}, 60 years over one, 100 sites", measured, times[name] / one, 2)
        longitudes = count(10, 4)

        def click() -> None:
            at = f"at=52,{next(longitudes)}"
            large(f"/place?{at}", f"/pictures/relevance.png?{at}")

        clicked = seconds(click, 21)
        yield Target(
            "A click on a new place, with its map, over a list page",
            f"{1e3 * clicked:.3g} ms",
            clicked / times["List page"],
            20,
        )
