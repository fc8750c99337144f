"""Rows of forecasts as CSV, JSON or a table for a terminal."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from tidings.forecast.record import Forecast
from tidings.text import aligned, spreadsheet_text

Rows = Iterable[Forecast]


def _plain(value: Any) -> Any:
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value


def as_csv(rows: Rows) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line, lineterminator="\n")
    yield ",".join(Forecast._fields) + "\n"
    for row in rows:
        writer.writerow([spreadsheet_text(_plain(value)) for value in row])
        yield line.getvalue()
        line.seek(line.truncate(0))


def as_json(rows: Rows) -> Iterator[str]:
    opening = "["
    for row in rows:
        yield f"{opening}\n" + json.dumps(
            dict(zip(Forecast._fields, row, strict=True)), default=_plain, ensure_ascii=False
        )
        opening = ","
    yield "[]\n" if opening == "[" else "\n]\n"


def _kind(row: Forecast) -> str:
    words = [row.kind]
    if row.in_training:
        words.append("in training")
    if row.state != "issued":
        words.append(f"{row.state}: {row.reason}" if row.reason else row.state)
    return ", ".join(words)


def as_table(rows: Rows) -> Iterator[str]:
    lines = [
        (
            "site",
            "SST month",
            "period",
            "below/near/above",
            "departure °C",
            "p_warm",
            "flag",
            "observed",
            "model",
            "rev",
            "kind",
        )
    ]
    lines += [
        (
            row.site,
            row.sst_month,
            row.season,
            f"{row.p_below:4.0%} {row.p_near:4.0%} {row.p_above:4.0%}",
            f"{row.departure:+.2f}",
            f"{row.p_warm:.2f}",
            ("warm" if row.p_warm > 0.5 else "cool") if row.opportunity else "",
            "" if row.observed is None else f"{row.observed:+.2f}",
            row.model,
            str(row.revision),
            _kind(row),
        )
        for row in rows
    ]
    yield from (f"{line}\n" for line in (aligned(lines) if len(lines) > 1 else ["No forecasts match."]))
