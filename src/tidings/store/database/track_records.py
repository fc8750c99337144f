"""Many sites' verified forecasts, counted in the database: there can be a million of them."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Integer, Select, case, cast, func, select, tuple_

from tidings.concepts.months import Month
from tidings.concepts.periods import offsets
from tidings.forecast.site_forecast import Forecast, was_right
from tidings.skill.independence import BLOCK_MONTHS
from tidings.skill.track_record import Tally
from tidings.store.database import queries, schema
from tidings.store.database.connection import Database
from tidings.store.database.forecast_row import ForecastRow
from tidings.store.database.queries import Filter

# A site's name, and the station that its forecasts were for. Those for another station are not its own.
type Subject = tuple[str, str | None]
_VIEW = schema.all_forecasts_view.c


def _counts() -> tuple[ColumnElement[int], ...]:
    """The fields of a `Tally`."""
    is_right = was_right(_VIEW.departure, _VIEW.trend, _VIEW.observed - _VIEW.normal_value)
    year, month = (cast(func.substr(_VIEW.centre, *part), Integer) for part in ((1, 4), (6, 2)))
    block = (12 * year + month - 1) // BLOCK_MONTHS
    return func.count(case((is_right, 1))), func.count(), func.count(block.distinct())


def tally(database: Database, where: Filter) -> Tally:
    """Of all the scored forecasts that match."""
    scored = queries.selection(queries.track_record(database, where), ["site"])
    return Tally(*database.rows(scored.with_only_columns(*_counts()))[0])


class TrackRecords:
    """The scored forecasts of one window, as they stood with the SST of `month`."""

    def __init__(self, database: Database, where: Filter, month: Month) -> None:
        self._database = database
        self._where = queries.track_record(database, where)
        self._last_centre = month.plus(-offsets(where.window.months if where.window else 1)[-1])

    def _select(self, *columns: ColumnElement[Any], any_site: bool = False) -> Select[Any]:
        where = replace(self._where, sites=()) if any_site else self._where
        matching = queries.selection(where, ["site"]).with_only_columns(*columns)
        return matching.where(_VIEW.centre <= str(self._last_centre))

    def tallies(self, *by: str) -> dict[tuple[Any, ...], Tally]:
        """By site, station and these other columns."""
        groups = _VIEW["site", "station", *by]
        counted = self._database.rows(self._select(*groups, *_counts()).group_by(*groups))
        return {row[: len(groups)]: Tally(*row[len(groups) :]) for row in counted}

    def newest(self, lead: int, count: int) -> dict[Subject, list[Forecast]]:
        """So many of each site's forecasts at one lead, the newest first."""
        age = func.row_number().over(partition_by=_VIEW["site", "station"], order_by=_VIEW.sst_month.desc())
        aged = (
            self._select(_VIEW.site, _VIEW.sst_month, age.label("age")).where(_VIEW.lead == lead).subquery()
        )
        wanted = select(aged.c.site, aged.c.sst_month).where(aged.c.age <= count)
        # The subquery has narrowed the sites. With two lists of them, SQLite would try each pair.
        query = self._select(*_VIEW[ForecastRow._fields], any_site=True).where(
            _VIEW.lead == lead, tuple_(_VIEW.site, _VIEW.sst_month).in_(wanted)
        )
        forecasts = defaultdict[Subject, list[Forecast]](list)
        for row in map(ForecastRow._make, self._database.rows(query.order_by(_VIEW.sst_month.desc()))):
            forecasts[row.site, row.station].append(row.as_forecast())
        return forecasts
