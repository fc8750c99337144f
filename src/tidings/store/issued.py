"""Issued forecasts: a month's grid file, its revision, and the rows of the named sites."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from sqlalchemy import Connection, insert, select, update

from tidings import files, months
from tidings.errors import InputError, ModelError
from tidings.forecast import cf, sites
from tidings.forecast.card import check_folder
from tidings.forecast.model import Model, load_model
from tidings.ingest import products
from tidings.ingest.records import SstMonth
from tidings.months import Month
from tidings.store import queries, registry, schema, standing
from tidings.store.home import Home
from tidings.store.standing import Revision

# Measures that are the same every year, and the statistics that hold them. Grids leave them out.
_IN_THE_MODEL = {"trend_sd": "scale", "normal_sd": "normal_sd"}


class Scored(NamedTuple):
    """One month, ready to store. `file` is the grid as netCDF."""

    sst: SstMonth
    grid: xr.Dataset
    file: bytes
    issued_at: datetime


@lru_cache(maxsize=4)
def _load(folder: Path, model_id: str) -> Model:
    return load_model(folder)


def model_in(folder: Path) -> Model:
    """An id stands for its weights, so a model that is in memory is never stale."""
    return _load(folder, check_folder(folder).id)


def model_of(home: Home, model_id: str) -> Model:
    try:
        return _load(home.models / model_id, model_id)
    except ModelError:
        return model_in(registry.kept(home, model_id))


def grid_of(home: Home, revision: Revision) -> xr.Dataset:
    try:
        return cf.load(home.path / revision.grid)
    except InputError as error:
        again = f"tidings run --month {revision.month} --model {revision.model}"
        raise InputError(f"{error} With the same SST, `{again}` also makes it again.") from None


def has_grid(home: Home, revision: Revision) -> bool:
    path = home.path / revision.grid
    return path.is_file() and path.stat().st_size > 0


def _mend(home: Home, model: Model, revision: Revision, grid: xr.Dataset) -> None:
    """Replace a damaged grid, and give its rows to the sites that were added while it was."""
    with suppress(InputError):
        grid_of(home, revision)
        return
    with home.database.writing() as connection:
        table = schema.forecasts
        have = set(
            connection.scalars(
                select(table.c.site).filter_by(sst_month=str(revision.month), revision=revision.number)
            )
        )
        lacking = sites.covered(
            model, [place for place in queries.places(home.database) if place.name not in have]
        )
        insert_rows(connection, forecast_rows(model, revision.month, grid, lacking), revision.number)
    as_issued = grid.assign_attrs(issued_at=revision.issued_at.isoformat())
    files.write(home.path / revision.grid, cf.encode(as_issued))


def best_input(home: Home, sst: SstMonth) -> SstMonth:
    """A fallback's map gives way to PSL's, if that is stored."""
    for revision in queries.revisions(home.database, sst.month, sst.month) if sst.fallback else ():
        is_sound = revision.state in ("issued", "trial") and revision.products == "; ".join(sst.products)
        if is_sound and not revision.fallback:
            return SstMonth(sst.month, grid_of(home, revision)["sst"].values, sst.products, revision.source)
    return sst


def as_grid(model: Model, sst: SstMonth, forecasts: xr.Dataset) -> Scored:
    """`forecasts` is over (site, lead)."""
    unknown = ["temperature"] * bool(np.isnan(forecasts.variables["temperature"].values).all())
    forecasts = forecasts.drop_vars([*_IN_THE_MODEL, *unknown])
    card, now = model.card, months.now().replace(microsecond=0)
    grid = cf.as_cf(
        forecasts.assign(sst=(("lat", "lon"), sst.values)),
        cf.cells(model.statistics) if card.gridded else None,
        title=f"Seasonal temperature forecast from the SST of {sst.month.name}",
        issued_at=now.isoformat(),
        model=card.id,
        trained_until=card.trained_until,
        normal=card.normal,
        withheld=str(forecasts["withheld"].item()),
        sst_source=sst.source,
        license=f"{card.sst.terms} {card.observed.terms}",
    )
    return Scored(sst, grid, cf.encode(grid), now)


def forecast_rows(
    model: Model, month: Month, grid: xr.Dataset, at: Sequence[sites.Site]
) -> Iterator[dict[str, Any]]:
    statistics, centres = model.statistics, (month + np.array(model.leads)) % 12
    fields = {name: statistics.variables[stored].values[centres] for name, stored in _IN_THE_MODEL.items()}
    for name in {*schema.MEASURES, "temperature", "opportunity"} & grid.variables.keys():
        fields[str(name)] = cf.at_sites(grid.variables[name], statistics)
    names = sorted(fields)
    values = np.stack([fields[name][:, [site.position for site in at]] for name in names], -1)
    for lead, by_site in zip(model.leads, values.astype(float).round(6).tolist(), strict=True):
        season = {
            "sst_month": str(month),
            "lead": lead,
            "season": month.plus(lead).season,
            "centre": str(month.plus(lead)),
        }
        for site, numbers in zip(at, by_site, strict=True):
            row = {
                name: None if np.isnan(number) else number
                for name, number in zip(names, numbers, strict=True)
            }
            yield (
                {"temperature": None}
                | row
                | season
                | {"site": site.name, "cell": site.cell, "opportunity": bool(row["opportunity"])}
            )


def insert_rows(connection: Connection, rows: Iterator[dict[str, Any]], revision: int) -> None:
    if numbered := [
        row | {"revision": revision, "predictand": "temperature", "window": 3, "land": 0} for row in rows
    ]:
        connection.execute(insert(schema.forecasts), numbered)


def store(home: Home, model: Model, scored: Scored, *, trial: bool) -> tuple[Revision, bool]:
    """The month's revision, and whether it is new. The model must be registered.

    The grid file is in place before the transaction that points to it, and is named by its content, so a
    run that dies between the two leaves nothing that the next one does not replace.
    """
    sst, month, card = scored.sst, scored.sst.month, model.card
    trial = trial or bool(products.foreign(sst.products, card.sst.products))
    withheld = scored.grid.attrs["withheld"] or None
    with home.lock():
        stored = queries.revisions(home.database, month, month)
        if same := standing.same_input(stored, sst.digest, card.id, trial=trial, fallback=sst.fallback):
            if (same.digest, same.model) == (sst.digest, card.id):
                _mend(home, model, same, scored.grid)
            return same, False
        state, reason = standing.first_state(stored, sst.digest, trial=trial, out_of_range=withheld)
        number = len(stored) + 1
        revision = Revision(
            month=month,
            number=number,
            model=card.id,
            kind="live" if scored.issued_at < month.plus(1).due else "backfill",
            in_training=month <= card.last_month,
            trial=trial,
            state=state,
            reason=reason,
            withheld=withheld,
            issued_at=scored.issued_at,
            changed_at=None,
            grid=f"grids/{month.year}/{month}_{card.id}_{sst.digest[:12]}_r{number}.nc",
            digest=sst.digest,
            source=sst.source,
            products="; ".join(sst.products),
            fallback=sst.fallback,
        )
        files.write(home.path / revision.grid, scored.file)
        rows = forecast_rows(model, month, scored.grid, sites.covered(model, queries.places(home.database)))
        with home.database.writing() as connection:
            columns = {
                name: value for name, value in revision._asdict().items() if name in schema.revisions.c
            }
            keys = {"sst_month": str(month), "predictand": "temperature", "revision": number}
            links = {"sst_id": _sst_id(connection, sst, trial=trial), "precedence": revision.precedence}
            connection.execute(insert(schema.revisions), columns | keys | links)
            insert_rows(connection, rows, number)
        return revision, True


def _sst_id(connection: Connection, sst: SstMonth, *, trial: bool) -> int | None:
    table = schema.sst_months
    known = connection.scalar(
        select(table.c.id).where(table.c.month == str(sst.month), table.c.digest == sst.digest)
    )
    new = {
        "month": str(sst.month),
        "digest": sst.digest,
        "source": sst.source,
        "products": "; ".join(sst.products),
        "fallback": sst.fallback,
    }
    if known and not trial:  # the same values may first have come under another product's name
        connection.execute(update(table).where(table.c.id == known, table.c.products != new["products"]), new)
    return known or connection.scalar(insert(table).values(new).returning(table.c.id))
