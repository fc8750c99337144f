"""The whole monthly job on the bundled sample, in a home of its own."""

import shutil
from pathlib import Path

from tidings import files
from tidings.errors import InputError
from tidings.ingest.sst.files import SstFiles
from tidings.ingest.sst.source import SAMPLE
from tidings.service import backfill, jobs, monthly
from tidings.service.sources import ObservedSource
from tidings.store import registry
from tidings.store.home import SAMPLE_MARK, Home

_SETTINGS = """\
[[sites]]
name = "Seattle"
lat = 47.61
lon = -122.33

[[sites]]
name = "Singapore"
lat = 1.35
lon = 103.82

[[sites]]
name = "Lima"
lat = -12.05
lon = -77.04
"""


def demo(parent: Home, model: str | None = None) -> tuple[Home, Path]:
    """Returns the demo's home and its newest bulletin."""
    folder = parent.path / "demo"
    if (folder / SAMPLE_MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds something other than the demo. Move it, or choose another --home.")
    files.write(
        folder / SAMPLE_MARK, "`tidings demo` made this folder from sample data, and replaces it each time.\n"
    )
    files.write(folder / "tidings.toml", _SETTINGS)
    home = Home(folder)
    sample = SstFiles(SAMPLE, "the bundled ERSST sample")
    if model:
        registry.use(home, registry.find(parent, model))
    prepared = jobs.prepare_all(home)[0]
    observed = ObservedSource(home, may_fetch=False)
    *earlier, newest = sample.months()
    backfill.backfill(prepared, sample, observed, earlier)
    return home, monthly.issue_month(prepared, sample, observed, newest)[1]
