"""What happened: a file for each model and length of period, and rows for the named sites."""

from collections.abc import Sequence
from contextlib import suppress
from math import isfinite
from pathlib import Path

import numpy as np
import xarray as xr
from sqlalchemy import Connection, bindparam, delete, select

from tidings import files
from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.concepts.periods import MONTH, SEASON
from tidings.errors import InputError
from tidings.forecast import cf
from tidings.forecast.model import Model
from tidings.forecast.sites import Site
from tidings.store.database.connection import insert_rows
from tidings.store.database.schema import observations
from tidings.store.home import Home

# Smaller changes than this are rounding, not revision.
REVISED_BY = 5e-5


def _path(home: Home, model: Model, length: int) -> Path:
    suffix = {SEASON.months: "", MONTH.months: "_months"}.get(length, f"_{length}_months")
    return home.path / "observed" / f"{model.card.id}{suffix}.nc"


def load(home: Home, model: Model, length: int) -> tuple[xr.DataArray, str]:
    """(time, site) outcomes on the scale of the deciles, by the month at their centre, and their source."""
    stored = cf.load(_path(home, model, length))
    values = cf.at_sites(stored, "observed", model.domain)
    return xr.DataArray(
        values, {"time": cf.months_of(stored["time"].values)}, ("time", "site")
    ), stored.attrs["observed_source"]


def save(
    home: Home, model: Model, length: int, outcomes: xr.DataArray, trusted: np.ndarray, source: str
) -> None:
    """Store the outcomes of the `trusted` sites, gaps included.

    Old values stay for other periods and sites.
    """
    merged = xr.full_like(outcomes, np.nan)
    with suppress(InputError):  # absent or damaged: the file is made afresh
        merged = load(home, model, length)[0].combine_first(merged)
    merged.loc[{"time": outcomes["time"], "site": trusted}] = outcomes.values[:, trusted]
    dataset = cf.as_cf(
        merged.rename(time="centre").to_dataset(name="observed"),
        model.domain,
        model.card.quantity,
        title=f"Observed {length}-month periods, by the month at their centre",
        normal=model.card.normal,
        observed_source=source,
    )
    files.write(_path(home, model, length), cf.encode(dataset))


def fill(
    home: Home, connection: Connection, model: Model, length: int, at: Sequence[Site]
) -> tuple[int, int]:
    """Bring these sites' rows into line with the file. Returns how many were added, and how many revised."""
    try:
        outcomes, source = load(home, model, length)
    except InputError:  # absent or damaged until the next verification
        return 0, 0
    table = observations.c
    centres = [str(Month(centre)) for centre in outcomes["time"].values]
    own = {"model": model.card.id, "window": length}
    held = connection.execute(select(table.site, table.centre, table.observed).filter_by(**own))
    known = {(site, centre): observed for site, centre, observed in held}
    revised = []
    present = []
    added = 0
    for site in at:
        if site.position is None:
            continue
        now = outcomes.values[:, site.position].astype(float)
        before = [known.get((site.name, centre), np.nan) for centre in centres]
        steps = np.flatnonzero(~np.isclose(before, now, 0, REVISED_BY, equal_nan=True))
        for step, value in zip(steps.tolist(), now[steps].round(6).tolist(), strict=True):
            if (site.name, centres[step]) in known:
                revised.append(own | {"site": site.name, "centre": centres[step]})
            else:
                added += 1
            if isfinite(value):
                present.append((site.name, centres[step], value))
    if revised:
        same_row = (table[name] == bindparam(name) for name in ("model", "site", "window", "centre"))
        connection.execute(delete(observations).where(*same_row), revised)
    insert_rows(connection, observations, present, **own, source=source, updated_at=months.now())
    return added, len(revised)
