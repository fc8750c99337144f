"""The web view, over HTTP, with one year stored and with sixty."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import requests
from playwright.sync_api import sync_playwright

from benchmarks.harness import Inputs, Target, megabytes, seconds
from tests import servers

PAGES = {
    "List page": ["/forecasts"],
    "History page": ["/history?site=Site+7"],
    "History page with its chart": ["/history?site=Site+7", "/pictures/history.png?site=Site+7"],
}


@contextmanager
def serving(home: Path) -> Iterator[tuple[Callable[..., None], int, str]]:
    """A function that fetches pages, the server's process id, and its address."""
    port = servers.free_port()
    command = [sys.executable, "-m", "tidings", "web", "--home", str(home), "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server, requests.Session() as session:
        try:
            servers.wait_for(lambda: servers.listening(port))

            def fetch(*paths: str) -> None:
                for path in paths:
                    session.get(f"http://127.0.0.1:{port}{path}", timeout=600).raise_for_status()

            yield fetch, server.pid, f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def web_pages(inputs: Inputs) -> Iterator[Target]:
    with (
        serving(inputs.stored_home(1, 100)) as (small, _, _),
        serving(inputs.stored_home(60, 100)) as (large, _, address),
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
        typed = iter(
            [
                name[:length]
                for name in ("nairobi", "san jose", "madrid, sp", "kathmandu")
                for length in range(1, 8)
            ]
        )
        suggested = seconds(lambda: large(f"/api/places?q={next(typed)}"), 27)
        yield Target(
            "Suggestions over a list page", f"{1e3 * suggested:.3g} ms", suggested / times["List page"], 2
        )
        yield Target(
            "The front page before zooming, MB", "in Chromium, uncompressed", _page_bytes(address) / 1e6, 1
        )


def _page_bytes(address: str) -> int:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page, replies = browser.new_page(), []
        page.on("response", lambda reply: replies.append(reply))
        page.goto(address, wait_until="networkidle")
        return sum(len(reply.body()) for reply in replies)


def memory(inputs: Inputs) -> Iterator[Target]:
    """Four visitors at once, who never ask for the same place twice."""
    paths = (
        "/place",
        "/pictures/relevance.png",
        "/pictures/ahead.png",
        "/map/preview.json",
        "/map/layer.json",
    )
    paths += ("/forecasts", "/history", "/api/places", "/api/place", "/")
    random, sizes = np.random.default_rng(0), []
    with serving(inputs.stored_home(1, 100)) as (fetch, pid, _), ThreadPoolExecutor(4) as visitors:
        for _ in range(3):
            drawn = random.uniform((45, 55, 1), (60, 120, 13), (100, 3))
            places = [f"at={lat:.2f},{lon:.2f}&month=2019-{int(month)}" for lat, lon, month in drawn]
            list(
                visitors.map(
                    fetch, [f"{path}?{place}&site=Site+7&q=na" for place in places for path in paths]
                )
            )
            sizes.append(megabytes(pid, "VmRSS"))
    measured = ", ".join(f"{size:.0f}" for size in sizes) + " MB after each 1,000"
    yield Target(
        "The server's memory after 3,000 requests over that after 1,000", measured, sizes[-1] / sizes[0], 1.1
    )
