"""What happened: a file of observed seasons for each model, and rows for the named sites."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from sqlalchemy import Connection, bindparam, delete, insert, select

from tidings import files, months
from tidings.errors import InputError
from tidings.forecast import cf
from tidings.forecast.model import Model
from tidings.forecast.sites import Site
from tidings.months import Month
from tidings.store.home import Home
from tidings.store.schema import observations

# Smaller changes than this are rounding, not revision.
REVISED_BY = 5e-5


def _path(home: Home, model: Model) -> Path:
    return home.path / "observed" / f"{model.card.id}.nc"


def _load(home: Home, model: Model) -> tuple[xr.DataArray, str]:
    stored = cf.load(_path(home, model))
    values = cf.at_sites(stored.variables["observed"], model.statistics)
    centres = cf.months_of(stored["time"].values)
    return xr.DataArray(values, {"centre": centres, "site": model.sites}), stored.attrs["observed_source"]


def save(home: Home, model: Model, seasons: xr.DataArray, source: str) -> None:
    """Store (centre, site) departures, gaps included. Old values stay for the other seasons and sites."""
    with suppress(InputError):  # absent or damaged: the file is made afresh, and the rows are still there
        merged = seasons.combine_first(_load(home, model)[0])
        merged.loc[{"centre": seasons["centre"], "site": seasons["site"]}] = seasons
        seasons = merged
    seasons = seasons.reindex(site=model.sites)
    dataset = cf.as_cf(
        seasons.to_dataset(name="observed"),
        cf.cells(model.statistics) if model.card.gridded else None,
        title="Observed three-month means, by the month at their centre",
        normal=model.card.normal,
        observed_source=source,
    )
    files.write(_path(home, model), cf.encode(dataset))


def fill(home: Home, connection: Connection, model: Model, at: Sequence[Site]) -> tuple[int, int]:
    """Bring these sites' rows into line with the file. Returns how many were added, and how many revised."""
    try:
        seasons, source = _load(home, model)
    except InputError:  # absent or damaged until the next verification
        return 0, 0
    table, centres = observations.c, [str(Month(centre)) for centre in seasons["centre"].values]
    held = connection.execute(
        select(table.site, table.centre, table.observed).where(table.model == model.card.id)
    )
    known = {(site, centre): observed for site, centre, observed in held}
    shared = {"model": model.card.id, "window": 3, "source": source, "updated_at": months.now()}
    changed: list[dict[str, Any]] = [
        shared | {"site": site.name, "centre": centre, "observed": round(value, 6)}
        for site in at
        for centre, value in zip(centres, seasons.values[:, site.position].tolist(), strict=True)
        if not np.isclose(known.get((site.name, centre), np.nan), value, 0, REVISED_BY, equal_nan=True)
    ]
    if revised := [row for row in changed if (row["site"], row["centre"]) in known]:
        same_row = (table[name] == bindparam(name) for name in ("model", "site", "window", "centre"))
        connection.execute(delete(observations).where(*same_row), revised)
    if present := [row for row in changed if np.isfinite(row["observed"])]:
        connection.execute(insert(observations), present)
    return len(changed) - len(revised), len(revised)
