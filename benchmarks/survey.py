"""Every command, flow and page on a small input and on one ten times as large."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import Cost, Inputs, header, python, row, seconds, tidings
from benchmarks.pages import serving

_PAGES = (
    "/", "/pictures/world.png", "/place?site=Site+3", "/pictures/relevance.png?site=Site+3", "/forecasts",
    "/history?site=Site+3", "/scorecard", "/bulletin", "/data", "/api/forecasts.csv", "/api/grid.nc",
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
        ["status"],
        ["models", "list"],
        ["verify"],
        ["explain", "Site 3", "2019-12"],
        ["send", "--dry-run"],
        ["run", "--month", "2020-01"],
    ):
        yield f"`{' '.join(command[:1])}`", tidings(home, *command)
    with serving(home) as (fetch, pid):
        for path in _PAGES:
            taken = seconds(lambda path=path: fetch(path), 3)
            status = Path(f"/proc/{pid}/status")
            peak = (
                int(re.findall(r"VmHWM:\s+(\d+)", status.read_text())[0]) / 1024
                if status.exists()
                else float("nan")
            )
            yield f"`GET {path.partition('?')[0]}`", Cost(taken, peak)
    span = f"{2020 - years}-01", "2019-12"
    fresh = inputs.home(
        f"fresh{years}",
        10,
        inputs.sources(inputs.gistemp),
    )
    yield "Backfill flow", _flow(fresh, f"backfill{span}")
    tidings(fresh, "backfill", "2020-01", "2020-11")
    yield "Monthly flow", _flow(fresh, "monthly()")


def _with_series(inputs: Inputs, count: int) -> Iterator[tuple[str, Cost]]:
    observed, model = inputs.scratch / f"series{count}.csv", inputs.scratch / f"model{count}"
    pd.read_csv(inputs.globe, index_col="month").iloc[:, :: 941 // count].iloc[:, :count].to_csv(observed)
    home = inputs.home(f"series{count}", settings=inputs.sources(observed).replace("false", "true"))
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


def table(inputs: Inputs) -> Iterator[str]:
    groups = {
        "6 and 60 years of 10 sites": (_in_a_home, 6),
        "94 and 940 series": (_with_series, 94),
        "Others": (_others, 1),
    }
    for title, (measure, size) in groups.items():
        yield header(title, "Small", "Ten times")
        for (work, small), (_, large) in zip(
            list(measure(inputs, size)), list(measure(inputs, 10 * size)), strict=True
        ):
            yield row(work, small, large)
    yield row("`demo`", tidings(inputs.home("demo"), "demo"), "")
