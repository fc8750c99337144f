"""Tables to take away: as CSV, JSON, or text for a terminal. Light to import."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import batched, chain, starmap
from typing import Any, NamedTuple

from tidings.concepts.predictands import DEGREE_DAYS, DegreeDays, Predictand
from tidings.concepts.thresholds import COLUMNS, Threshold
from tidings.concepts.units import UNITS
from tidings.forecast.site_forecast import Forecast
from tidings.publish.words.rounding import percentages
from tidings.store.database.forecast_row import ForecastRow
from tidings.text import aligned, spreadsheet_text

ROWS_AT_ONCE = 1000
_FOR_READERS = (
    "site", "predictand", "season", "p_below", "p_near", "p_above", "opportunity", "p_warm", "dry_season",
    "q10", "q50", "q90", "normal_value", "trend", "units",
    "temperature", "temperature_q10", "temperature_q90", "station", "area", "has_signal",
)  # fmt: skip


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]


class Chance(NamedTuple):
    """What a threshold adds to a forecast's row, in the order of its `COLUMNS`. None is unknown."""

    value: float | None
    chance: float | None
    actual: float | None
    in_words: str
    usual_chance: float | None
    baseline_chance: float | None


def of_forecasts(
    forecasts: Iterable[ForecastRow],
    thresholds: Sequence[Threshold] = (),
    degree_days: DegreeDays | None = None,
) -> Table:
    """With `degree_days`, the rows are of temperature at stations, and are turned into those."""
    if not (thresholds or degree_days):
        return Table(ForecastRow._fields, forecasts)
    from tidings.publish import degree_day_rows, threshold_chances  # numpy is slow to import

    def rows() -> Iterator[Sequence[Any]]:
        for batch in batched(forecasts, ROWS_AT_ONCE, strict=False):
            chances = [threshold_chances.of(batch, threshold, degree_days) for threshold in thresholds]
            for stored, *added in zip(batch, *chances, strict=True):
                yield (*(degree_day_rows.of(stored, degree_days) if degree_days else stored), *chain(*added))

    added = [name.format(threshold.side) for threshold in thresholds for name in COLUMNS]
    return Table([*ForecastRow._fields, *added], rows())


def split(table: Table) -> Iterator[tuple[ForecastRow, list[Chance]]]:
    """Each row of `of_forecasts` as its forecast, and what its thresholds add."""
    width = len(ForecastRow._fields)
    for row in table.rows:
        added = batched(row[width:], len(COLUMNS), strict=True)
        yield ForecastRow._make(row[:width]), list(map(Chance._make, added))


def threshold_sides(table: Table) -> list[str]:
    return list(table.columns[len(ForecastRow._fields) :: len(COLUMNS)])


def for_a_person(chances: Sequence[Chance]) -> list[float | str | None]:
    """For each threshold: its chance, its usual chance and its words."""
    return [cell for odds in chances for cell in (odds.chance, odds.usual_chance, odds.in_words)]


def for_readers(forecasts: Iterable[ForecastRow]) -> Table:
    """The columns behind a bulletin's words, few enough to attach to it."""
    rows = ([getattr(forecast, name) for name in _FOR_READERS] for forecast in forecasts)
    rounded = ([round(value, 3) if isinstance(value, float) else value for value in row] for row in rows)
    return Table(_FOR_READERS, rounded)


def plain(value: Any) -> Any:
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value


def as_csv(table: Table, *, for_excel: bool = False) -> Iterator[str]:
    """Excel reads a file as UTF-8 only if it begins with a byte-order mark."""
    yield ("\N{BYTE ORDER MARK}" if for_excel else "") + ",".join(table.columns) + "\n"
    line = io.StringIO()
    writer = csv.writer(line, lineterminator="\n")
    for row in table.rows:
        writer.writerow([spreadsheet_text(plain(value)) for value in row])
        yield line.getvalue()
        line.seek(line.truncate(0))


def as_json(table: Table) -> Iterator[str]:
    opening = "["
    for row in table.rows:
        fields = dict(zip(table.columns, row, strict=True))
        yield f"{opening}\n{json.dumps(fields, default=plain, ensure_ascii=False)}"
        opening = ","
    yield "[]\n" if opening == "[" else "\n]\n"


def as_text(table: Table, if_empty: str) -> Iterator[str]:
    def cell(value: Any) -> str:
        return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)

    lines = [[cell(value) for value in row] for row in table.rows]
    return (f"{line}\n" for line in (aligned([table.columns, *lines]) if lines else [if_empty]))


def forecasts_in_brief(table: Table, predictand: Predictand, units: str) -> Table:
    """The columns of `of_forecasts` that fit a terminal."""
    form = ".0f" if predictand.is_total else "+.2f"
    baseline = "trend" if predictand.has_trend else "usual"

    def degrees(celsius: float) -> str:
        return f"{UNITS[units].from_base(celsius):z.1f}"

    def expected(forecast: Forecast) -> list[str]:
        values = (forecast.median, forecast.low, forecast.high)
        if predictand.is_total:
            return ["{:.0f} ({:.0f} to {:.0f})".format(*values)]
        actual = "{} ({} to {})".format(*(degrees(forecast.actual(value)) for value in values))
        return [format(forecast.median, form), "" if forecast.temperature is None else actual]

    def chances(forecast: Forecast) -> str:
        if not forecast.chances:
            return "next to none" if predictand.name in DEGREE_DAYS else "dry season"
        shares = " ".join(f"{percent:3}%" for percent in percentages(forecast.chances))
        return shares if forecast.has_signal else "no signal"

    def brief(row: ForecastRow, thresholds: Sequence[Chance]) -> list[Any]:
        forecast = row.as_forecast()
        origin = forecast.origin
        kind = [origin.kind, "in training"] if origin.in_training else [origin.kind]
        if origin.state != "issued":
            kind.append(f"{origin.state}: {origin.reason}" if origin.reason else origin.state)
        elif not origin.is_current:
            kind.append("replaced")
        return [
            forecast.site,
            "its stations" if "+" in (row.station or "") else row.station or row.area,
            str(forecast.sst_month),
            forecast.period.name,
            chances(forecast),
            *expected(forecast),
            forecast.p_warm,
            f"{'above' if forecast.signal_is_up else 'below'} {baseline}" if forecast.opportunity else "",
            "" if forecast.observed is None else format(forecast.observed, form),
            *for_a_person(thresholds),
            origin.model,
            origin.revision,
            ", ".join(kind),
        ]

    if predictand.is_total:
        values = [f"total {predictand.units} (80% range)"]
    else:
        values = [f"departure {predictand.units}", f"mean °{units} (80% range)"]
    added = [
        title for side in threshold_sides(table) for title in (f"chance_{side}", "usually", "of a value")
    ]
    columns = ["site", "forecast for", "SST month", "period", "below/near/above", *values, "p_warm"]
    columns += ["opportunity", "observed", *added, "model", "rev", "kind"]
    return Table(columns, starmap(brief, split(table)))
