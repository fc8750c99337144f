"""What the commands have in common."""

import argparse
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tidings.concepts import periods, predictands, units
from tidings.concepts.months import Month
from tidings.concepts.thresholds import Typed, parse_chance
from tidings.errors import InputError
from tidings.geography.places import parse_place
from tidings.geography.site_files import read_places
from tidings.ingest import declarations

if TYPE_CHECKING:
    from tidings.service.sources import ObservedSource
    from tidings.store.home import Home

type Commands = argparse._SubParsersAction[argparse.ArgumentParser]
type Work = Callable[[argparse.Namespace], int | None]


def command(
    commands: Commands, name: str, work: Work, workers_import: Sequence[str] = ()
) -> argparse.ArgumentParser:
    """Declare a command, with the docstring of `work` as its help.

    One that works in several processes names the modules that they need.
    """
    text = work.__doc__ or ""
    parser = commands.add_parser(name, help=text.partition("\n")[0], description=text)
    home_option(parser)
    parser.set_defaults(work=work, one_thread=name != "benchmark", workers_import=workers_import)
    return parser


def home_option(parser: argparse.ArgumentParser) -> None:
    """Accepted before or after the command's name."""
    parser.add_argument(
        "--home",
        type=Path,
        default=argparse.SUPPRESS,
        metavar="DIR",
        help="the folder with the database, bulletins and tidings.toml "
        "(default: TIDINGS_HOME, or the user data folder)",
    )


def group(commands: Commands, name: str, text: str) -> Commands:
    parser = commands.add_parser(name, help=text, description=text)
    home_option(parser)
    return parser.add_subparsers(metavar="ACTION", required=True)


def home(arguments: argparse.Namespace, *, create: bool = True) -> Home:
    """The home, whose settings are read at once so that a fault in them is never passed over.

    A command that only works on what is stored passes `create=False`, so that a mistyped --home makes
    nothing.
    """
    from tidings.store.home import Home

    named = getattr(arguments, "home", None)
    opened = Home(named, create=create)
    if named and not create and not opened.path.exists():
        raise InputError(f"There is no home at {opened.path}. Check --home.")
    _ = opened.settings
    return opened


def home_in_service(arguments: argparse.Namespace, *, create: bool = True) -> Home:
    """As `home`, for a command that uses the models in service. It says what they lack."""
    from tidings.store import additions

    opened = home(arguments, create=create)
    predictand = arguments.predictand and predictands.stored_as(arguments.predictand.name)
    for text in additions.advice(opened, predictand):
        logging.getLogger(__name__).warning("%s", text)
    return opened


def _typed[T](parse: Callable[[str], T]) -> Callable[[str], T]:
    def convert(text: str) -> T:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


month = _typed(Month.parse)
place = _typed(parse_place)
season = _typed(periods.season)
chance = _typed(parse_chance)


def whole(low: int, high: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.strip().isdecimal() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {low} to {high}.")
        return int(text)

    return convert


lead = whole(1, periods.LONGEST_LEAD)


def _lead_list(text: str) -> list[int]:
    ends = [[lead(end) for end in part.split("-", 1)] for part in text.split(",")]
    return [one for pair in ends for one in range(min(pair), max(pair) + 1)]


def leads(parser: argparse.ArgumentParser, default: str = "") -> None:
    text = f"months from the SST month to the middle of the period: 3, 2,4 or 2-7 {default}"
    parser.add_argument("--lead", type=_lead_list, action="extend", default=[], metavar="L", help=text)


def span(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    for option, end in (("--from", "first"), ("--to", "last")):
        parser.add_argument(
            option, dest=end, type=month, required=required, metavar="YYYY-MM", help=f"{end} SST month"
        )


def sst(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sst", metavar="S", help="a file, folder or URL of SST (default: NOAA PSL)")


def observed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--observed",
        metavar="O",
        help="a file, folder or URL of observations (default: GISTEMP, or PREC/L for rainfall)",
    )
    observed_details(parser)


def observed_details(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--units",
        type=_typed(units.named),
        metavar="U",
        help=f"of a file that does not say: {', '.join(units.UNITS)}",
    )
    parser.add_argument("--variable", metavar="V", help="the netCDF variable, or the table's column, to use")
    table = parser.add_argument_group("a table's layout, where the file does not show it")
    table.add_argument(
        "--date-column",
        type=_typed(declarations.date_columns),
        default=(),
        metavar="COLUMN",
        help="the title or number of the column of dates; or YEAR,MONTH or YEAR,MONTH,DAY",
    )
    table.add_argument(
        "--site-column", metavar="COLUMN", help="the title or number of the column of sites, or none"
    )
    table.add_argument(
        "--header-row", type=whole(1, declarations.LAST_HEADER_ROW), metavar="N", help="the row of titles"
    )
    table.add_argument(
        "--columns",
        type=declarations.column_titles,
        default=(),
        metavar="TITLES",
        help="titles for the columns in order, as month,year,value or year,Jan-Dec. The rest are left out",
    )


def layout(arguments: argparse.Namespace) -> declarations.Layout:
    return declarations.Layout(
        arguments.header_row, arguments.columns, arguments.date_column, arguments.site_column
    )


def observed_source(arguments: argparse.Namespace, opened: Home, *, may_fetch: bool = True) -> ObservedSource:
    from tidings.service.sources import ObservedSource

    return ObservedSource(
        opened,
        arguments.observed,
        arguments.units,
        arguments.variable,
        may_fetch,
        getattr(arguments, "guidance", ()),
        layout(arguments),
    )


def predictand(
    parser: argparse.ArgumentParser,
    *,
    default_is_all: bool = False,
    with_degree_days: bool = False,
) -> None:
    default = "every one in service" if default_is_all else predictands.TEMPERATURE.name
    choices = predictands.READABLE if with_degree_days else predictands.PREDICTANDS
    parser.add_argument(
        "--predictand",
        type=_typed(predictands.readable if with_degree_days else predictands.named),
        default=None if default_is_all else predictands.TEMPERATURE,
        metavar="P",
        help=f"{', '.join(choices)} (default: {default})",
    )


def window(parser: argparse.ArgumentParser, *, many_seasons: bool = False) -> None:
    """Both options set `window`. With `many_seasons`, --season adds to `seasons` instead."""
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--window",
        type=_typed(lambda text: periods.running(whole(1, 12)(text))),
        metavar="3|1",
        help="3 for running seasons (the default), or 1 for single months",
    )
    text = "a named season of one to six months, such as Jun-Sep or JJAS"
    many: dict[str, Any] = {
        "dest": "seasons",
        "action": "append",
        "default": [],
        "help": f"{text}. Repeatable",
    }
    either.add_argument(
        "--season",
        type=season,
        metavar="MONTHS",
        **(many if many_seasons else {"dest": "window", "help": text}),
    )


def model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="M", help="global, rainfall, seattle, or a model's id or folder")


def sites(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument(
        "--site",
        type=place,
        action="append",
        default=[],
        metavar="PLACE",
        help=f"{text}: a town, a country, or 'NAME=LAT,LON'. Repeatable",
    )
    parser.add_argument(
        "--sites",
        dest="site",
        type=_typed(lambda name: read_places(Path(name))),
        action="extend",
        metavar="FILE",
        help="as --site, for each row of a CSV with name, lat and lon",
    )


def revision(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--revision", type=whole(1, 10**6), metavar="N", help=text)


def thresholds(parser: argparse.ArgumentParser, purpose: str) -> None:
    for side in ("above", "below"):
        text = (
            f"{purpose} a value {side} X: a percentile as p20, a share of normal rainfall as 80%%, "
            "a total as 300mm, or degrees from the normal as +2F"
        )
        parser.add_argument(f"--{side}", metavar="X", help=text)
    parser.add_argument(
        "--actual",
        action="store_true",
        default=None,
        help="X is a temperature, and not a departure from normal",
    )


def typed_thresholds(arguments: argparse.Namespace) -> Typed:
    return Typed(arguments.above, arguments.below, arguments.actual)


def base(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base", metavar="T", help="of degree days, as 18C (default: the settings', or 65F)")


def guidance(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--guidance",
        action="append",
        default=[],
        metavar="FILE",
        help="a file, folder or URL of a dynamical model's forecasts, or NAME=FILE. Repeatable",
    )
