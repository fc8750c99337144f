"""Tables as Excel workbooks. Text stays text, even if it begins like a formula."""

import io
from collections.abc import Mapping, Sequence
from itertools import islice, starmap
from typing import Any, NamedTuple

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from tidings.concepts.predictands import DegreeDays, Predictand
from tidings.errors import InputError
from tidings.geography import stations
from tidings.publish.exports import columns, tables
from tidings.publish.exports.tables import Table
from tidings.publish.words import wording
from tidings.publish.words.numerals import Amounts
from tidings.store.database.forecast_row import ForecastRow

MAX_ROWS = 200_000
# A column is as wide as the longest of its first cells, within these numbers of letters.
NARROWEST = 9
WIDEST = 110
ROWS_MEASURED = 50


class Sheet(NamedTuple):
    """`formats` are Excel's number formats, by the position of their column."""

    title: str
    table: Table
    formats: Mapping[int, str] = {}


def _listed(table: Table) -> Table:
    rows = list(islice(table.rows, MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise InputError(f"A workbook takes up to {MAX_ROWS:,} rows. Ask for fewer, or for CSV.")
    return Table(table.columns, rows)


def _about(meanings: Mapping[str, str]) -> Sheet:
    return Sheet("About", Table(("Item", "Meaning"), list(meanings.items())))


def of_table(table: Table, title: str, about: Mapping[str, str]) -> bytes:
    return _encoded([Sheet(title, _listed(table)), _about(about)])


def of_forecasts(table: Table, predictand: Predictand, units: str, degree_days: DegreeDays | None) -> bytes:
    """A short sheet for a person, in the reader's units; then every column, and what each means."""
    table = _listed(table)
    meanings = columns.meanings(predictand)
    about = {
        "Forecasts of": wording.degree_days_title(degree_days, units) if degree_days else predictand.title,
        "Take care": "These forecasts need testing for your own use before decisions rest on them.",
        "Low, High": "The 80% range: one period in five falls outside it.",
        "Chances": "A third of the normal's years were near normal, and a third lay on either side.",
        "The sheet Forecasts": f"It is always in {predictand.units}. Its columns follow.",
        **{name: meanings[name] for name in table.columns},
        "Credits": stations.CREDIT,
    }
    outlook = _outlook(table, Amounts.of(predictand, units), about["Forecasts of"])
    return _encoded([outlook, Sheet("Forecasts", table), _about(about)])


def _outlook(table: Table, amounts: Amounts, quantity: str) -> Sheet:
    def cells(row: ForecastRow, thresholds: Sequence[tables.Chance]) -> list[Any]:
        forecast = row.as_forecast()
        values = [forecast.actual(value) for value in (row.q50, row.q10, row.q90, row.normal_value)]
        is_temperature = row.temperature is not None
        unit = amounts.unit if is_temperature else amounts.unit.for_differences
        is_actual = is_temperature or amounts.predictand.is_total
        remarks = {
            "An opportunity": row.opportunity and row.state != "withdrawn",
            "No signal: the usual range": not row.has_signal,
            wording.too_little(forecast.predictand): row.dry_season,
            "Not a true forecast: in training": row.in_training,
            "A backfill": row.kind == "backfill" and not row.in_training,
            row.state.capitalize(): row.state != "issued",
            "Replaced": row.state == "issued" and not row.is_current,
        }
        return [
            row.site,
            row.season,
            *(round(unit.from_base(value), amounts.digits) for value in values),
            amounts.symbol if is_actual else f"{amounts.symbol} from normal",
            *(forecast.chances or [None] * 3),
            *tables.for_a_person(thresholds),
            quantity,
            wording.subject(forecast) or row.site,
            forecast.sst_month.name,
            "; ".join(remark for remark, holds in remarks.items() if holds),
        ]

    less, more = amounts.predictand.sides
    titles = ["Place", "Season", "Expected", "Low (80% range)", "High (80% range)", "Normal", "Units"]
    titles += [f"Chance {less}", "Chance near normal", f"Chance {more}"]
    for side in tables.threshold_sides(table):
        titles += [f"Chance {side}", "Chance usually", "Threshold"]
    titles += ["Quantity", "Forecast for", "From the ocean of", "Remarks"]
    formats = dict.fromkeys(range(2, 6), f"#,##0.{'0' * amounts.digits}".rstrip("."))
    formats |= {at: "0%" for at, title in enumerate(titles) if title.startswith("Chance")}
    return Sheet("Outlook", Table(titles, list(starmap(cells, tables.split(table)))), formats)


def _encoded(sheets: Sequence[Sheet]) -> bytes:
    workbook = Workbook(write_only=True)
    for title, (titles, rows), formats in sheets:
        sheet = workbook.create_sheet(title)
        sheet.freeze_panes = "B2"
        for at, column in enumerate(zip(titles, *islice(rows, ROWS_MEASURED), strict=True), 1):
            letters = max(len(str(value)) for value in column if not isinstance(value, float))
            sheet.column_dimensions[get_column_letter(at)].width = min(max(letters + 2, NARROWEST), WIDEST)
        header = [WriteOnlyCell(sheet, name) for name in titles]
        for cell in header:
            cell.font = Font(bold=True)
        sheet.append(header)
        for row in rows:
            cells = list(map(tables.plain, row))
            for at, value in enumerate(cells):
                if isinstance(value, str) and value.startswith(("=", "#")):
                    cells[at] = WriteOnlyCell(sheet, value)
                    cells[at].data_type = "s"
                elif at in formats:
                    cells[at] = WriteOnlyCell(sheet, value)
                    cells[at].number_format = formats[at]
            sheet.append(cells)
    encoded = io.BytesIO()
    workbook.save(encoded)
    return encoded.getvalue()
