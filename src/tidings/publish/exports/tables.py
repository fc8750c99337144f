"""Tables to take away: as CSV, JSON, a workbook, or text for a terminal. Light to import."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from tidings.concepts import units
from tidings.concepts.predictands import Predictand
from tidings.errors import InputError
from tidings.publish.words.rounding import percentages
from tidings.store.database.forecast_row import ForecastRow
from tidings.text import aligned, spreadsheet_text

MAX_WORKBOOK_ROWS = 200_000
# No season departs this far from its normal, so a larger threshold is a temperature typed as itself.
LARGEST_DEPARTURE = 10
_FOR_READERS = (
    "site", "predictand", "season", "p_below", "p_near", "p_above", "opportunity", "p_warm", "dry_season",
    "q10", "q50", "q90", "normal_value", "trend", "units",
)  # fmt: skip


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]


def threshold(typed: str, predictand: Predictand) -> float:
    """A value for --above or --below, such as '1.5', '2F' or '12 in', on the scale of the deciles."""
    match = re.fullmatch(r"\s*([-+]?(?:\d+(?:[.,]\d*)?|\.\d+))\s*(\D*)", typed.replace("−", "-"))
    if not match or re.fullmatch(r"[1-9]\d*,\d{3}", match[1]):
        raise InputError(f"{typed!r} is not one plain number. Write it as 1.5, or with its unit as 300mm.")
    unit = units.named(match[2] or predictand.units)
    if unit.base != predictand.units or unit.is_rate:
        raise InputError(f"{typed!r} is not an amount of {predictand.name}. Give it in {predictand.units}.")
    value = unit.for_differences.to_base(float(match[1].replace(",", ".")))
    if predictand.is_total and value < 0:
        raise InputError(
            f"{typed!r} is negative. Give the period's total, not its departure from the normal."
        )
    if not predictand.is_total and abs(value) > LARGEST_DEPARTURE:
        raise InputError(
            f"{typed!r} is too far from the normal. Give a departure from it, such as 1.5 or -1."
        )
    return value


def of_forecasts(
    forecasts: Iterable[ForecastRow], above: float | None = None, below: float | None = None
) -> Table:
    """Each threshold adds two columns: itself, and the chance of passing it."""
    thresholds = {side: value for side, value in (("above", above), ("below", below)) if value is not None}

    def with_chances(forecast: ForecastRow) -> Iterator[Any]:
        yield from forecast
        for side, value in thresholds.items():
            chance = float(forecast.distribution.above(value))
            yield round(value, 6)
            yield None if forecast.dry_season else round(chance if side == "above" else 1 - chance, 6)

    added = [name for side in thresholds for name in (side, f"chance_{side}")]
    return Table(
        [*ForecastRow._fields, *added],
        (tuple(with_chances(one)) for one in forecasts) if added else forecasts,
    )


def for_readers(forecasts: Iterable[ForecastRow]) -> Table:
    """The columns behind a bulletin's words, few enough to attach to it."""
    rows = ([getattr(forecast, name) for name in _FOR_READERS] for forecast in forecasts)
    rounded = ([round(value, 3) if isinstance(value, float) else value for value in row] for row in rows)
    return Table(_FOR_READERS, rounded)


def _plain(value: Any) -> Any:
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value


def as_csv(table: Table, *, for_excel: bool = False) -> Iterator[str]:
    """Excel reads a file as UTF-8 only if it begins with a byte-order mark."""
    yield ("\N{BYTE ORDER MARK}" if for_excel else "") + ",".join(table.columns) + "\n"
    line = io.StringIO()
    writer = csv.writer(line, lineterminator="\n")
    for row in table.rows:
        writer.writerow([spreadsheet_text(_plain(value)) for value in row])
        yield line.getvalue()
        line.seek(line.truncate(0))


def as_json(table: Table) -> Iterator[str]:
    opening = "["
    for row in table.rows:
        fields = dict(zip(table.columns, row, strict=True))
        yield f"{opening}\n{json.dumps(fields, default=_plain, ensure_ascii=False)}"
        opening = ","
    yield "[]\n" if opening == "[" else "\n]\n"


def as_workbook(table: Table, title: str, about: Mapping[str, str]) -> bytes:
    """The table on one sheet, and `about` on another. Text stays text, even if it begins like a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    rows = list(islice(table.rows, MAX_WORKBOOK_ROWS + 1))
    if len(rows) > MAX_WORKBOOK_ROWS:
        raise InputError(f"A workbook takes up to {MAX_WORKBOOK_ROWS:,} rows. Ask for fewer, or for CSV.")
    workbook = Workbook(write_only=True)
    encoded = io.BytesIO()
    for name, content in ((title, [table.columns, *rows]), ("About", list(about.items()))):
        sheet = workbook.create_sheet(name)
        sheet.freeze_panes = "B2" if name == title else None
        for letter in "AD":
            sheet.column_dimensions[letter].width = 26
        for row in content:
            cells = list(map(_plain, row))
            for at, value in enumerate(cells):
                if isinstance(value, str) and value.startswith(("=", "#")):
                    cells[at] = WriteOnlyCell(sheet, value)
                    cells[at].data_type = "s"
            sheet.append(cells)
    workbook.save(encoded)
    return encoded.getvalue()


def about_forecasts(predictand: Predictand) -> dict[str, str]:
    scale = "totals for the period" if predictand.is_total else "departures from the normal"
    return {
        "Forecasts of": predictand.title,
        "q10 to q90": f"The forecast's deciles, as {scale}, in {predictand.units}. q50 is the median.",
        "lower_tercile, upper_tercile": (
            "The edges of near normal. They and `observed` are on that scale too."
        ),
        "departure": f"The median less the normal, in {predictand.units}. It is trend + ocean + land.",
        "p_below, p_near, p_above": "The chances of {}, near normal and {}, from 0 to 1.".format(
            *predictand.sides
        ),
        "opportunity": (
            "The model is unusually sure of its side of the baseline. p_warm is the upper side's chance."
        ),
        "Take care": "These forecasts need testing for your own use before decisions rest on them.",
    }


def as_text(table: Table, if_empty: str) -> Iterator[str]:
    def cell(value: Any) -> str:
        return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)

    lines = [[cell(value) for value in row] for row in table.rows]
    return (f"{line}\n" for line in (aligned([table.columns, *lines]) if lines else [if_empty]))


def forecasts_in_brief(table: Table, predictand: Predictand) -> Table:
    """The columns of `of_forecasts` that fit a terminal."""
    width = len(ForecastRow._fields)
    form = ".0f" if predictand.is_total else "+.2f"
    baseline = "trend" if predictand.has_trend else "usual"

    def brief(row: Sequence[Any]) -> list[Any]:
        forecast = ForecastRow._make(row[:width]).as_forecast()
        origin = forecast.origin
        kind = [origin.kind, "in training"] if origin.in_training else [origin.kind]
        if origin.state != "issued":
            kind.append(f"{origin.state}: {origin.reason}" if origin.reason else origin.state)
        elif not origin.is_current:
            kind.append("replaced")
        return [
            forecast.site,
            str(forecast.sst_month),
            forecast.period.name,
            " ".join(f"{percent:3}%" for percent in percentages(forecast.chances))
            if forecast.chances
            else "dry season",
            format(forecast.median, form),
            forecast.p_warm,
            f"{'above' if forecast.signal_is_up else 'below'} {baseline}" if forecast.opportunity else "",
            "" if forecast.observed is None else format(forecast.observed, form),
            *row[width + 1 :: 2],
            origin.model,
            origin.revision,
            ", ".join(kind),
        ]

    value = f"{'total' if predictand.is_total else 'departure'} {predictand.units}"
    columns = ["site", "SST month", "period", "below/near/above", value, "p_warm", "opportunity", "observed"]
    return Table([*columns, *table.columns[width + 1 :: 2], "model", "rev", "kind"], map(brief, table.rows))
