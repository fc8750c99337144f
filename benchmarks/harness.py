"""Timing of commands and calls, and the inputs that the benchmarks share."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import netCDF4
import numpy as np
import pandas as pd
import shapely

from tidings.geography import grid, land
from tidings.ingest.sst import plausibility

# A child inherits its parent's peak memory, so a small go-between starts each command and measures it.
_GO_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(code)
"""


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def header(*titles: str) -> str:
    return f"\n{row(*titles)}\n|{'---|' * len(titles)}"


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"


class Target(NamedTuple):
    work: str
    measured: str
    figure: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least or 0) <= self.figure <= (self.at_most or np.inf)

    def __str__(self) -> str:
        bound = f"≤ {self.at_most:g}" if self.at_most else f"≥ {self.at_least:g}"
        figure = f"{self.figure:.3g}" if self.figure < 100 else f"{self.figure:.0f}"
        return row(self.work, self.measured, figure, bound, "yes" if self.met else "**no**")


def python(*arguments: object, may_fail: bool = False) -> Cost:
    command = [sys.executable, "-c", _GO_BETWEEN, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ)
    if done.returncode and not may_fail:
        raise RuntimeError(done.stderr)
    return Cost(*map(float, done.stdout.split()))


def tidings(home: Path, *arguments: object) -> Cost:
    """`verify` stores what it can and then fails, if a cell has warmed too far for the early model."""
    return python("-m", "tidings", "--home", home, *arguments, may_fail=arguments[0] in ("status", "verify"))


def in_turns(works: Sequence[Callable[[int], Cost]], turns: int = 7) -> list[Cost]:
    """The median of each, taken in alternation so that a slow spell hits them all. Each is told the turn."""
    costs = [[work(turn) for work in works] for turn in range(turns)]
    return [Cost(*map(statistics.median, zip(*own, strict=True))) for own in zip(*costs, strict=True)]


def megabytes(pid: int, measure: str = "VmHWM") -> float:
    """A running process's peak resident size, or with VmRSS its present one. It needs Linux."""
    with suppress(OSError, IndexError):
        return int(re.findall(rf"{measure}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
    return 0.0


def descendants(pid: int) -> list[int]:
    with suppress(OSError):
        children = [
            int(one)
            for task in Path(f"/proc/{pid}/task").iterdir()
            for one in (task / "children").read_text().split()
        ]
        return [*children, *(one for child in children for one in descendants(child))]
    return []


def seconds(work: Callable[[], object], turns: int = 1) -> float:
    spans = []
    for _ in range(turns):
        start = time.perf_counter()
        work()
        spans.append(time.perf_counter() - start)
    return statistics.median(spans)


@dataclass
class Inputs:
    """Real observations in `data`, and what is made from them in `scratch`."""

    data: Path
    scratch: Path

    def __post_init__(self) -> None:
        self.cobe, self.spliced = self.data / "sst/cobe2", self.data / "sst/cobe2_ersst_4deg_1950-2022.nc"
        self.gistemp = self.data / "observed/gistemp_2deg_clipped_1950-2020.nc"
        self.rain, self.gauges = (
            self.data / "skill/rain_countries.csv",
            self.data / "observed/gauge_rain_5deg_1950-2014.nc",
        )
        self.globe, self.us, self.pnw = (self.data / f"skill/{name}.csv" for name in ("globe", "us", "pnw"))
        self.station_temperatures = self.data / "stations/stations_temperature.csv"
        self.station_rain = self.data / "stations/stations_rain.csv"

    def sst_file(self, first_year: int, last_year: int) -> Path:
        """A file like PSL's, uncompressed at 1°. Other years than 1950–2009 are those moved along
        the trend.
        """
        path = self.scratch / f"sst_{first_year}_{last_year}.nc"
        slope = (
            np.nan_to_num(plausibility.reference().slope).reshape(grid.SHAPE)[::-1].repeat(4, 0).repeat(4, 1)
        )

        def warming(year: int) -> np.ndarray:
            return slope * max(year - 1975, 0) + year * 1e-5  # so that no map is a copy of another

        with netCDF4.Dataset(self.cobe / "year1950.nc") as model, netCDF4.Dataset(path, "w") as made:
            for name, variable in model.variables.items():
                if name in model.dimensions:
                    made.createDimension(name, None if name == "time" else variable.size)
                attributes = {key: value for key, value in vars(variable).items() if key != "_FillValue"}
                made.createVariable(name, variable.dtype, variable.dimensions).setncatts(attributes)
            made["lat"][:], made["lon"][:] = model["lat"][:], model["lon"][:]
            months = np.arange(f"{first_year}-01", f"{last_year + 1}-01", dtype="datetime64[M]")
            made["time"][:] = (months.astype("datetime64[D]") - np.datetime64("1891-01-01")).astype(float)
            for at, year in enumerate(range(first_year, last_year + 1)):
                with netCDF4.Dataset(self.cobe / f"year{1950 + (year - 1950) % 60}.nc") as real:
                    made["sst"][12 * at : 12 * at + 12] = (
                        real["sst"][:] + warming(year) - warming(1950 + (year - 1950) % 60)
                    )
        return path

    def stations(self, count: int) -> pd.DataFrame:
        """Positions by name, spread evenly through the list of real stations."""
        listed = pd.read_csv(self.data / "stations/stations.csv", index_col="name")
        return listed.iloc[np.linspace(0, len(listed) - 1, count).astype(int)][["lat", "lon"]]

    def regions(self, count: int) -> Path:
        """Discs on land, each with 200 corners."""
        cells = np.flatnonzero((land.land_share().ravel() > 0.9) & (abs(grid.CELL_LAT - 5) < 55))[:count]
        discs = shapely.buffer(shapely.points(grid.CELL_LON[cells], grid.CELL_LAT[cells]), 1.9, quad_segs=50)
        features = [
            {
                "type": "Feature",
                "properties": {"name": f"Region {number}"},
                "geometry": disc.__geo_interface__,
            }
            for number, disc in enumerate(discs)
        ]
        path = self.scratch / f"regions{count}.json"
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        return path

    def sources(self, observed: Path) -> str:
        return f"[schedule]\nretrain = false\n[sources]\nsst = '{self.spliced}'\nobserved = '{observed}'"

    def home(self, name: str, sites: int = 0, settings: str = "") -> Path:
        cells = land.land_cells()[100::15][:sites]
        lines = [
            f'[[sites]]\nname = "Site {n}"\nlat = {grid.CELL_LAT[c]}\nlon = {grid.CELL_LON[c]}'
            for n, c in enumerate(cells)
        ]
        (self.scratch / name).mkdir()
        (self.scratch / name / "tidings.toml").write_text("\n".join([settings, *lines]))
        return self.scratch / name

    @cached_property
    def early_model(self) -> Path:
        """Trained through 1970, so that most later months count in a track record."""
        folder = self.scratch / "early"
        tidings(
            self.scratch / "trainer",
            "train",
            "--sst",
            self.spliced,
            "--observed",
            self.gistemp,
            "--until",
            "1970-12",
            "--out",
            folder,
        )
        return folder

    def stored_home(self, years: int, sites: int) -> Path:
        """Verified forecasts through 2019. Made once."""
        home = self.scratch / f"stored_{years}_{sites}"
        if not home.exists():
            self.home(home.name, sites, self.sources(self.gistemp))
            tidings(home, "models", "use", self.early_model)
            tidings(home, "backfill", f"{2020 - years}-01", "2019-12")
            tidings(home, "verify")
        return home
