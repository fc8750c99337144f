"""Seasons, regions, groups, stations, degree days, back-tests, the PDF and guidance, at two sizes.

Each is timed through every interface that has it: a command, Python and the web.
"""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import pandas as pd

from benchmarks.harness import Cost, Inputs, megabytes, python, seconds, tidings
from benchmarks.pages import serving
from benchmarks.survey import at_two_sizes
from tests import dynamical

SEASONS = (
    "Nov-Mar", "Jun-Sep", "Oct-Jan", "Dec-Mar", "Oct-Feb",
    "Nov-Feb", "Jan-Feb", "Sep-Dec", "Feb-May", "May-Sep",
)  # fmt: skip
type Costs = Iterator[tuple[str, Cost]]


def _through_each_interface(home: Path, queries: dict[str, dict[str, str]], pages: dict[str, str]) -> Costs:
    for name, query in queries.items():
        options = [word for key, value in query.items() for word in (f"--{key}", value)]
        yield f"{name}: `forecasts`", tidings(home, "forecasts", *options, "--format", "csv")
        call = f"api.forecasts(home={str(home)!r}, **{query})"
        yield f"{name}: Python", python("-c", f"from tidings import api; assert len({call})")
    paths = {f"{name}: web API": f"/api/forecasts.csv?{urlencode(query)}" for name, query in queries.items()}
    with serving(home) as (fetch, pid, _):
        for name, path in (paths | pages).items():
            yield name, Cost(seconds(lambda path=path: fetch(path), 3), megabytes(pid))


def _a_national_service(inputs: Inputs, scale: int) -> Costs:
    """For each unit of scale: a season, 30 regions, 3 groups of five towns, and 15 towns at stations."""
    towns = inputs.stations(633).query("35 < lat < 60").iloc[: 15 * scale]
    groups = [
        f"[[groups]]\nname = 'Group {number}'\nweights = {{ {', '.join(f'{name} = 1' for name in members)} }}"
        for number, members in enumerate(towns.index.to_numpy().reshape(-1, 5))
    ]
    settings = [
        f"seasons = {list(SEASONS[:scale])}",
        f"regions = '{inputs.regions(30 * scale)}'",
        "sites_file = 'sites.csv'",
        inputs.sources(inputs.gistemp),
        "[predictands.rainfall]\nenabled = false",
        *groups,
    ]
    home = inputs.home(f"national{scale}", settings="\n".join(settings))
    towns.to_csv(home / "sites.csv")
    yield "`train`", tidings(home, "train", "--until", "2018-12", "--out", home / "trained")
    tidings(home, "models", "use", home / "trained")
    yield "`backfill` of 20 months", tidings(home, "backfill", "2019-01", "2020-08")
    reports = pd.read_csv(inputs.station_temperatures, index_col="month")
    reports[reports.columns.intersection(towns.index)].to_csv(home / "reports.csv")
    yield "`verify --stations`", tidings(home, "verify", "--stations", home / "reports.csv")
    yield "`run`", tidings(home, "run", "--month", "2020-09")
    yield "`bulletin` as PDF", tidings(home, "bulletin", "--out", home / "bulletin.pdf")
    rule = "--site", "Region 0", "--season", "Nov-Mar", "--lead", 4, "--below", "p20", "--chance", "30%"
    years = "--from", f"{2019 - 3 * scale}-01", "--to", "2018-12"
    yield "`backtest` of 3 and 30 years", tidings(home, "backtest", *rule, *years)
    yield from _through_each_interface(
        home,
        {"A season": {"season": "Nov-Mar"}, "Degree days": {"predictand": "hdd"}},
        {
            "A region's page": "/place?site=Region+0",
            "A group's page": "/place?site=Group+0&season=Nov-Mar",
            "A season's map": "/map/layer.json?season=Nov-Mar",
        },
    )


def _with_guidance(inputs: Inputs, scale: int) -> Costs:
    """One invented dynamical model, or the most that may be given."""
    observed = dynamical.write(inputs.scratch / "guided.nc", dynamical.observed("2020-12"))
    files = [
        str(dynamical.write(inputs.scratch / f"{name}.nc", dynamical.iri(seed=seed)))
        for seed, name in enumerate(list("abcdefgh")[:scale])
    ]
    settings = (
        f"[sources]\nsst = '{inputs.spliced}'\n[predictands.temperature]\nenabled = false\n"
        f"[predictands.rainfall]\nobserved = '{observed}'\nguidance = {files}\n[[sites]]\nname = 'Nairobi'"
    )
    home = inputs.home(f"guided{scale}", settings=settings)
    rain = "--predictand", "rainfall"
    yield "`train`", tidings(home, "train", *rain, "--until", "2019-12", "--out", home / "trained")
    tidings(home, "models", "use", home / "trained")
    yield "`run`", tidings(home, "run", "--month", "2020-08")
    yield from _through_each_interface(
        home,
        {"Rainfall": {"predictand": "rainfall"}},
        {"A town's page": "/place?site=Nairobi&predictand=rainfall"},
    )


def table(inputs: Inputs) -> Iterator[str]:
    return at_two_sizes(
        inputs,
        {"A national service": (_a_national_service, 1), "1 and 8 dynamical models": (_with_guidance, 1)},
    )
