"""From a forecast file to the forecasts of some sites, and from those to rows of the database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert, select

from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon
from tidings.concepts.predictors import Delay
from tidings.forecast import downscaling
from tidings.forecast.model import Model
from tidings.forecast.sites import Site
from tidings.geography import stations
from tidings.store.database import schema
from tidings.store.database.connection import insert_rows
from tidings.store.database.forecast_row import ForecastRow
from tidings.store.files import forecast_files
from tidings.store.standing import Revision

_FLAGS = ("opportunity", "dry_season", "has_signal")
_LABELS = ("site", "cell", "station", "area", "units")


def at_sites(
    model: Model,
    revision: Revision,
    contents: forecast_files.Contents,
    sites: Sequence[Site],
    *,
    is_current: bool = False,
    of_record: bool = False,
) -> Iterator[ForecastRow]:
    """A file knows nothing of outcomes, so `observed` is None."""
    if not sites:
        return iter(())
    shared = {
        name: getattr(revision, name) for name in ("model", "kind", "issued_at", "in_training", "state")
    } | revision.in_words
    shared |= {"observed": None, "of_record": of_record, "is_current": is_current}
    labels = [_labels(model, site) for site in sites] * len(model.horizons_from(revision.month))
    columns = _columns(model, revision, contents, sites)
    columns |= {name: [label[name] for label in labels] for name in (*_LABELS, "normal")}
    columns |= {name: repeat(value) for name, value in shared.items()}
    return map(ForecastRow._make, zip(*(columns[name] for name in ForecastRow._fields), strict=False))


def _columns(
    model: Model, revision: Revision, contents: forecast_files.Contents, sites: Sequence[Site]
) -> dict[str, Iterable[Any]]:
    """Each field that comes from the file, by horizon and then by site. Building whole columns is quick."""
    month = revision.month
    horizons = model.horizons_from(month)
    fields = fields_at(model, month, contents.fields, horizons, sites)
    for end in ("q10", "q90"):
        fields[f"temperature_{end}"] = fields["temperature"] + fields[end] - fields["q50"]
    periods = [horizon.period(month) for horizon in horizons]
    runs_to = [None if delay == Delay.ABSENT else str(delay.runs_to(month)) for delay in Delay]
    guided_by = model.statistics.guided.names if model.statistics.guided else [None]

    def of_each_horizon(values: Sequence[object]) -> np.ndarray:
        return np.array(values, object)[:, None]

    tables: dict[str, Any] = {
        name: field.astype(bool) if name in _FLAGS else _rounded(field) for name, field in fields.items()
    }
    tables |= {
        "predictand": revision.predictand,
        "sst_month": str(month),
        "revision": revision.number,
        "site": np.array([site.name for site in sites], object),
        "window": of_each_horizon([horizon.months for horizon in horizons]),
        "lead": of_each_horizon([horizon.lead for horizon in horizons]),
        "season": of_each_horizon([period.name for period in periods]),
        "centre": of_each_horizon([str(period.centre) for period in periods]),
        "observed_to": np.array(runs_to, object)[fields["delay"].astype(int)],
        "guided_by": np.array(guided_by, object)[fields["guidance_set"].astype(int)],
    }
    shape = (len(horizons), len(sites))
    return {name: np.broadcast_to(table, shape).ravel().tolist() for name, table in tables.items()}


def _rounded(numbers: np.ndarray) -> np.ndarray:
    """As they are stored: to six decimals, with no negative zero, and with None for NaN."""
    rounded = (numbers.round(6) + 0.0).astype(object)
    rounded[np.isnan(numbers)] = None
    return np.asarray(rounded)


def _labels(model: Model, site: Site) -> dict[str, Any]:
    """A station's rainfall has no trend by which to bring it to the model's years."""
    has_own_years = site.station and not model.card.quantity.has_trend
    return {
        "site": site.name,
        "cell": site.cell,
        "station": site.station and site.station.id,
        "area": None if site.station else site.stand_in,
        "units": model.card.quantity.units,
        "normal": stations.NORMAL if has_own_years else model.card.normal,
    }


def fields_at(
    model: Model,
    month: Month,
    stored: Mapping[str, np.ndarray],
    horizons: Sequence[Horizon],
    sites: Sequence[Site],
) -> dict[str, np.ndarray]:
    """As (horizon, site). A town's are for its station."""
    fields = forecast_files.fields(model, month, stored, horizons, [site.position or 0 for site in sites])
    fields["has_signal"] = np.ones_like(fields["dry_season"])
    if towns := [at for at, site in enumerate(sites) if site.station]:
        areas = {name: field[:, towns] for name, field in fields.items()}
        periods = [horizon.period(month) for horizon in horizons]
        for name, field in downscaling.at_stations(
            model, periods, [sites[at] for at in towns], areas
        ).items():
            fields[name][:, towns] = field
    return fields


def add(
    connection: Connection,
    model: Model,
    sites: Sequence[Site],
    revisions: Iterable[tuple[Revision, forecast_files.Contents]],
) -> None:
    """Store these sites' forecasts of each revision."""
    if not sites:
        return
    label_ids = _label_ids(connection, [_labels(model, site) for site in sites])
    names = schema.forecast_values.c.keys()
    for revision, contents in revisions:
        columns = _columns(model, revision, contents, sites)
        columns["label"] = label_ids * len(model.horizons_from(revision.month))
        # The table's key comes first, so sorted rows fill its pages in turn.
        rows = sorted(zip(*(columns[name] for name in names), strict=True))
        insert_rows(connection, schema.forecast_values, rows)


def _label_ids(connection: Connection, labels: Sequence[Mapping[str, Any]]) -> list[int]:
    """A label that is new is added."""
    table = schema.forecast_labels
    wanted = [tuple(label[name] for name in _LABELS) for label in labels]

    def stored() -> dict[tuple[Any, ...], int]:
        return {row[1:]: row.id for row in connection.execute(select(table.c.id, *table.c[_LABELS]))}

    ids = stored()
    if new := [dict(zip(_LABELS, label, strict=True)) for label in wanted if label not in ids]:
        connection.execute(insert(table), new)
        ids = stored()
    return [ids[label] for label in wanted]
