"""Every command, flow and page on a small input and on one ten times as large."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import Cost, Inputs, header, megabytes, python, row, seconds, tidings
from benchmarks.pages import serving
from tests import world

_PAGES = (
    "/", "/map/layer.json", "/map/preview.json?at=52,30&reach=50", "/search?q=Valencia",
    "/map/towns.json?south=30&north=60&west=0&east=40", "/pictures/world.png", "/place?site=Site+3",
    "/place?site=Nairobi", "/pictures/ahead.png?site=Site+3", "/pictures/relevance.png?site=Site+3",
    "/forecasts", "/history?site=Site+3", "/scorecard", "/bulletin", "/data", "/api/forecasts.csv",
    "/api/skill", "/api/grid.nc",
)  # fmt: skip


def _flow(home: Path, call: str) -> Cost:
    """With Prefect's temporary server, whose start is most of the small figure."""
    environment = {"TIDINGS_HOME": str(home), "PREFECT_HOME": str(home / "prefect")}
    return python(
        "-c", f"import os; os.environ.update({environment}); from tidings.flows import jobs; jobs.{call}"
    )


def _in_a_home(inputs: Inputs, years: int) -> Iterator[tuple[str, Cost]]:
    home = inputs.stored_home(years, 10)
    for command in (
        ["forecasts", "--format", "csv"],
        ["forecasts", "--above", "1", "--format", "json"],
        ["forecasts", "--format", "xlsx", "--out", str(home / "forecasts.xlsx")],
        ["forecasts", "--format", "cpt"],
        ["skill"],
        ["map"],
        ["status"],
        ["models", "list"],
        ["verify"],
        ["explain", "Site 3", "2019-12"],
        ["send", "--dry-run"],
        ["run", "--month", "2020-01"],
    ):
        yield (
            f"`{' '.join(command[:3] if command[0] == 'forecasts' else command[:1])}`",
            tidings(home, *command),
        )
    with serving(home) as (fetch, pid, _):
        for path in _PAGES:
            name = path if "Nairobi" in path else path.partition("?")[0]
            yield f"`GET {name}`", Cost(seconds(lambda path=path: fetch(path), 3), megabytes(pid))
    span = f"{2020 - years}-01", "2019-12"
    fresh = inputs.home(
        f"fresh{years}",
        10,
        inputs.sources(inputs.gistemp),
    )
    yield "Backfill flow", _flow(fresh, f"backfill{span}")
    tidings(fresh, "backfill", "2020-01", "2022-11")  # the poll is left the last month of the SST
    yield "Monthly flow", _flow(fresh, "monthly()")


def _with_series(inputs: Inputs, count: int) -> Iterator[tuple[str, Cost]]:
    observed, model = inputs.scratch / f"series{count}.csv", inputs.scratch / f"model{count}"
    pd.read_csv(inputs.globe, index_col="month").iloc[:, :: 941 // count].iloc[:, :count].to_csv(observed)
    home = inputs.home(f"series{count}", settings=inputs.sources(observed).replace("false", "true"))
    yield "`inspect`", tidings(home, "inspect", observed)
    yield "`train`", tidings(home, "train", "--out", model)
    yield (
        "`hindcast --report`",
        tidings(
            home,
            "hindcast",
            "--from",
            "1995-01",
            "--to",
            "2019-12",
            "--out",
            home / "h.csv",
            "--report",
            home,
        ),
    )
    tidings(home, "models", "use", model)
    yield "`run`, a bulletin of all the series", tidings(home, "run")
    yield "Retraining flow", _flow(home, "retrain()")


def _others(inputs: Inputs, scale: int) -> Iterator[tuple[str, Cost]]:
    home = inputs.home(f"others{scale}", 10 * scale)
    yield "`run`, 10 and 100 sites", tidings(home, "run", "--sst", inputs.spliced)
    yield (
        "`reproduce`, 20 and 200 seeds",
        tidings(home, "reproduce", "--sst", inputs.spliced, "--observed", inputs.pnw, "--seeds", 20 * scale),
    )
    years = ["--train", f"{2010 - 6 * scale}-2009", "--test", "2010-2019"]
    yield (
        "`benchmark`, 6 and 60 training years",
        tidings(
            home,
            "benchmark",
            inputs.gistemp,
            "--variable",
            "tempanomaly",
            "--regrid",
            "--lead",
            "3mo",
            *years,
        ),
    )


def _with_a_grid(inputs: Inputs, cells: int) -> Iterator[tuple[str, Cost]]:
    """Forty years of an invented grid over central Africa."""
    observed, model = inputs.scratch / f"grid{cells}.nc", inputs.scratch / f"grid_model{cells}"
    step = 20 / cells**0.5
    world.national_grid("1981-01", "2020-12", lat=(-8, 12), lon=(14, 34), step=step).to_netcdf(observed)
    home = inputs.home(f"grid{cells}", settings=inputs.sources(observed) + '\n[[sites]]\nname = "Kisangani"')
    yield "`train`, one lead", tidings(home, "train", "--lead", 3, "--until", "2019-12", "--out", model)
    tidings(home, "models", "use", model)
    yield "`run`", tidings(home, "run")
    yield "`map`", tidings(home, "map")
    with serving(home) as (fetch, pid, _):
        yield "`GET /map/layer.json`", Cost(seconds(lambda: fetch("/map/layer.json"), 3), megabytes(pid))


def grids(inputs: Inputs) -> Iterator[str]:
    return at_two_sizes(inputs, {"A grid of 2,000 and 20,000 cells": (_with_a_grid, 2000)})


def table(inputs: Inputs) -> Iterator[str]:
    groups = {
        "6 and 60 years of 10 sites": (_in_a_home, 6),
        "94 and 940 series": (_with_series, 94),
        "Others": (_others, 1),
    }
    yield from at_two_sizes(inputs, groups)
    yield row("`demo`", tidings(inputs.home("demo"), "demo"), "")


def at_two_sizes(
    inputs: Inputs, groups: dict[str, tuple[Callable[[Inputs, int], Iterator[tuple[str, Cost]]], int]]
) -> Iterator[str]:
    for title, (measure, size) in groups.items():
        yield header(title, "Small", "Ten times")
        for (work, small), (_, large) in zip(
            list(measure(inputs, size)), list(measure(inputs, 10 * size)), strict=True
        ):
            yield row(work, small, large)
