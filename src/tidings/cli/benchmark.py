"""`tidings benchmark`."""

import argparse
import dataclasses
import logging
from pathlib import Path

from tidings.cli import output
from tidings.cli.options import Commands, command, home, whole

log = logging.getLogger(__name__)
DEFAULT_CHART = "benchmark.png"


def declare(commands: Commands) -> None:
    add = command(commands, "benchmark", benchmark).add_argument
    add("data", type=Path, metavar="DATA", help="a netCDF file, or a folder of them")
    add("--variable", required=True, metavar="V", help="the variable to forecast, such as z or t")
    add("--lead", required=True, help="such as 6h, 3d or 3mo, or several: 3d,5d")
    add("--train", required=True, metavar="Y-Y", help="the years that the baselines learn from")
    add("--test", required=True, metavar="Y-Y", help="the later years that are scored")
    add(
        "--baselines",
        metavar="A,B",
        help="any of persistence, climatology, weekly_climatology, monthly_climatology, linear, "
        "linear_iterated, cnn and cnn_iterated, or all. The last four take grids of at most 4,096 cells "
        "(default: all but the CNNs, which are slow and need the 'train' extra)",
    )
    add(
        "--forecast",
        action="append",
        default=[],
        dest="forecasts",
        metavar="[NAME=]PATH",
        help="a file or folder of forecasts to score beside the baselines; may be repeated",
    )
    add("--level", type=float, metavar="HPA", help="the level, among several (default: 500 for z, 850 for t)")
    add("--regrid", action="store_true", help="score area means on Tidings's 4° grid")
    add(
        "--land",
        action="store_true",
        help="with --regrid, average a coastal cell's land alone, as Tidings does",
    )
    add(
        "--mean",
        type=int,
        metavar="STEPS",
        help="score means of this many steps, centred on the lead (default: 1; 3 with Tidings's forecasts)",
    )
    add(
        "--epochs",
        type=whole(1, 1000),
        default=20,
        metavar="N",
        help="the most that a CNN trains for (default: 20)",
    )
    add(
        "--rmse",
        choices=("pooled", "per-forecast"),
        default="pooled",
        help="take one root at the end, as WeatherBench's code does (default), or one for each forecast",
    )
    add(
        "--acc",
        choices=("mean", "seasonal"),
        default="mean",
        help="take anomalies from the test years' mean, as WeatherBench's code does (default), "
        "or from the training years' seasonal cycle",
    )
    add(
        "--chart",
        type=Path,
        metavar="FILE",
        help="where to draw error against lead: a .png, .svg or .pdf "
        f"(default: {DEFAULT_CHART} in the home, and none with --json)",
    )
    add("--json", action="store_true", help="print the scores as JSON instead of a table")


def benchmark(arguments: argparse.Namespace) -> None:
    """Score WeatherBench's baselines, and any forecast files, on a gridded series."""
    from tidings.weatherbench import report
    from tidings.weatherbench.benchmark import Request, run

    path = arguments.chart or (None if arguments.json else home(arguments).path / DEFAULT_CHART)
    if path:
        output.suffix_of(path, ".png", ".svg", ".pdf")
    request = Request(**{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Request)})
    result = run(request, for_chart=bool(path))
    print(report.as_json(result) if arguments.json else report.as_table(result))
    if path:
        from tidings.weatherbench import chart

        chart.save(result, path)
        log.info("The chart is in %s", path)
