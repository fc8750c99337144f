"""The monthly run, the light commands and the backfill, each beside its limit."""

import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator

from benchmarks.harness import Inputs, Target, descendants, in_turns, megabytes, python, tidings
from tests.servers import Providers, free_port
from tidings.store.database import runs
from tidings.store.home import Home

_IMPORTS = "import xarray, netCDF4, onnxruntime, sqlalchemy, matplotlib.pyplot"
_COARSEN = """
import pathlib, sys, xarray
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.nc")):
    xarray.load_dataset(path).sst.coarsen(lat=4, lon=4).mean()
"""


def monthly_run(inputs: Inputs) -> Iterator[Target]:
    towns = "\n".join(f"[[sites]]\nname = '{name}'" for name in ("Seattle", "Nairobi", "Madrid"))
    homes = [inputs.home(name, settings=towns) for name in ("small_file", "large_file")]
    files = [inputs.sst_file(2026, 2026), inputs.sst_file(1850, 2026)]
    for home, file in zip(homes, files, strict=True):
        tidings(home, "run", "--sst", file, "--month", "2026-01")
    imports, small, large = in_turns(
        [
            lambda _: python("-c", _IMPORTS),
            lambda turn: tidings(homes[0], "run", "--sst", files[0], "--month", f"2026-{turn + 2}"),
            lambda turn: tidings(homes[1], "run", "--sst", files[1], "--month", f"2026-{turn + 2}"),
        ],
        5,
    )
    yield Target(
        "`run` for three towns, over the five imports",
        f"{small}; imports {imports}",
        small.seconds / imports.seconds,
        2.2,
    )
    yield Target("`run`, peak MB", "as above", small.megabytes, 400)
    yield from _run_with_observations(inputs)
    size = files[1].stat().st_size / 1e6
    yield Target(
        f"`run` from a {size:.0f} MB file over a one-year file",
        str(large),
        large.seconds / small.seconds,
        1.2,
    )
    providers = Providers()
    tidings(inputs.home("fetching", settings=providers.settings), "run", "--month", "2021-03")
    providers.close()
    yield Target(
        "`run`, MB of SST downloaded", "from a loopback copy of PSL's service", providers.sent() / 1e6, 1
    )


def _run_with_observations(inputs: Inputs) -> Iterator[Target]:
    """As the service runs: with the 30 years of GISTEMP that a forecast reads and checks."""
    home = inputs.home("observed", settings=inputs.sources(inputs.gistemp))
    tidings(home, "run", "--month", "2020-01")
    imports, run = in_turns(
        [lambda _: python("-c", _IMPORTS), lambda turn: tidings(home, "run", "--month", f"2020-{turn + 2}")],
        5,
    )
    yield Target(
        "`run` with recent observations, over the five imports",
        f"{run}; imports {imports}",
        run.seconds / imports.seconds,
        3,
    )
    yield Target("The same, peak MB", "as above", run.megabytes, 400)


def light_commands(inputs: Inputs) -> Iterator[Target]:
    home, commands = inputs.stored_home(1, 10), ("--help", "forecasts", "status")
    works = [lambda _, command=command: tidings(home, command) for command in commands]
    orm, *costs = in_turns([lambda _: python("-c", "import sqlalchemy.orm"), *works], 15)
    for command, cost in zip(commands, costs, strict=True):
        yield Target(
            f"`{command}` over importing sqlalchemy.orm",
            f"{cost}; import {orm}",
            cost.seconds / orm.seconds,
            1.5,
        )


def backfill(inputs: Inputs) -> Iterator[Target]:
    reading, short, long = in_turns(
        [
            lambda _: python("-c", _COARSEN, inputs.cobe),
            lambda turn: tidings(
                inputs.home(f"short{turn}"), "backfill", "1950-01", "1955-12", "--sst", inputs.cobe
            ),
            lambda turn: tidings(
                inputs.home(f"long{turn}"), "backfill", "1950-01", "2009-12", "--sst", inputs.cobe
            ),
        ],
        3,
    )
    yield Target(
        "`backfill` of 720 months over xarray's read and coarsen",
        f"{long}; xarray {reading}",
        long.seconds / reading.seconds,
        7,
    )
    yield Target(
        "Its peak memory over that of 72 months", f"72 months: {short}", long.megabytes / short.megabytes, 1.1
    )


def first_poll(inputs: Inputs) -> Iterator[Target]:
    """`serve` in a new home, until it has retrained both predictands.

    Its memory is that of its largest process.
    """
    rainfall = f"[predictands.rainfall]\nobserved = '{inputs.gauges}'\n"
    home = inputs.home("serve", 10, rainfall + inputs.sources(inputs.gistemp).replace("false", "true"))
    ports = [str(part) for option in ("--port", "--prefect-port") for part in (option, free_port())]
    command, peaks = [sys.executable, "-m", "tidings", "serve", "--home", str(home), *ports], Counter[int]()
    start, database = time.perf_counter(), Home(home).database
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as service:
        while not any("retrain rainfall" in runs.latest(database, outcome) for outcome in ("ok", "failed")):
            assert service.poll() is None, "serve stopped"
            for child in descendants(service.pid):
                peaks[child] = max(peaks[child], megabytes(child))
            time.sleep(0.5)
        service.terminate()
    measured = (
        f"{time.perf_counter() - start:.0f} s; the peaks of all its processes add up to "
        f"{peaks.total():.0f} MB"
    )
    yield Target("The first poll of `serve`, with retraining, peak MB", measured, max(peaks.values()), 1000)
