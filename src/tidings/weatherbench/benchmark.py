"""The steps of `tidings benchmark`, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tidings.errors import InputError
from tidings.skill import fields
from tidings.weatherbench import baselines, scoring
from tidings.weatherbench.climate import climate_of
from tidings.weatherbench.clock import parse_years
from tidings.weatherbench.experiment import Experiment, check_years, design
from tidings.weatherbench.forecasts import open_forecasts
from tidings.weatherbench.published import Published, published_for
from tidings.weatherbench.truth import Truth, open_truth


@dataclass(frozen=True, kw_only=True)
class Request:
    """The command's options, as typed."""

    data: Path
    variable: str
    level: float | None
    lead: str
    train: str
    test: str
    baselines: str | None
    forecasts: Sequence[str]
    mean: int | None
    regrid: bool
    land: bool
    epochs: int
    rmse: str
    acc: str


@dataclass(frozen=True)
class Result:
    """`rows` may have more leads than `experiment`: those that fill out the chart."""

    request: Request
    truth: Truth
    experiment: Experiment
    rows: list[scoring.Row]
    published: Published | None


def run(request: Request, *, for_chart: bool) -> Result:
    train = parse_years(request.train)
    test = parse_years(request.test)
    check_years(train, test)
    truth = open_truth(request.data, request.variable, request.level)
    leads = truth.series.clock.parse_leads(request.lead)
    forecasts = [
        open_forecasts(name, path, truth, leads, regrid=request.regrid)
        for name, path in _named(request.forecasts).items()
    ]
    if request.land and not request.regrid:
        raise InputError("--land chooses how to average to 4°, so it needs --regrid.")
    series = truth.series.on_four_degrees(land_only=request.land) if request.regrid else truth.series
    experiment = design(series, train, test, leads, request.mean, forecasts)
    names = baselines.choose(request.baselines, experiment)

    ladder = baselines.Ladder(experiment, request.epochs)
    forecasters = ladder.fit(names) | {each.name: baselines.from_files(each) for each in forecasts}
    if request.acc == "seasonal":
        normal = ladder.climate(experiment.period)
    else:
        normal = climate_of(experiment.test, None, "Averaging the test years")
    rmse = fields.rmse_per_forecast if request.rmse == "per-forecast" else fields.rmse
    statistics = {"rmse": rmse, "mae": fields.mae, "acc": fields.acc}
    scored = experiment.chart_leads() if for_chart else leads
    rows = scoring.score(experiment, forecasters, scored, normal, statistics)
    return Result(request, truth, experiment, rows, published_for(truth) if experiment.window == 1 else None)


def _named(arguments: Sequence[str]) -> dict[str, Path]:
    """Read NAME=PATH, or a PATH that lends its name."""
    named: dict[str, Path] = {}
    for argument in arguments:
        name, _, path = argument.partition("=")
        if not path or Path(argument).exists():
            name = ""
            path = argument
        name = name.strip() or Path(path).resolve().stem
        if name in named or name in baselines.NAMES:
            raise InputError(f"Two rows would be called {name!r}. Name the forecasts: --forecast NAME={path}")
        named[name] = Path(path).expanduser()
    return named
