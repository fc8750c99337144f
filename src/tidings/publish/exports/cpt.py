"""Tercile probabilities as a station or grid file of IRI's Climate Predictability Tool, version 10."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tidings.concepts.periods import Horizon, Period
from tidings.errors import InputError, NotFoundError
from tidings.forecast.site_forecast import Forecast
from tidings.forecast.sites import covered, point_of
from tidings.geography.domains import Grid
from tidings.publish.issue import Issue
from tidings.store.database import queries
from tidings.store.files import models
from tidings.store.home import Home
from tidings.text import as_ascii

NAMESPACE = "xmlns:cpt=http://iri.columbia.edu/CPT/v10/"
MISSING = -1.0
MAX_NAME = 16


def as_cpt(home: Home, forecasts: Iterable[Forecast]) -> Iterator[str]:
    """A row for each period, with the newest of its forecasts. A dry season is missing.

    A town that has no station is given as its area, once. The format has no way to mark a forecast that is
    held or withdrawn, so those are left out.
    """
    usable = sorted(
        (row for row in forecasts if row.origin.state in ("issued", "trial")),
        key=lambda row: (row.sst_month, row.origin.revision),
    )
    if not usable:
        raise NotFoundError("No issued forecasts match, so there is nothing to write as a CPT file.")
    newest = {(row.period, row.area or row.site): row for row in usable}
    by_site = dict(sorted({row.area or row.site: row for row in usable}.items()))
    periods = sorted({row.period for row in usable})
    positions = _positions(home, by_site)
    header = ["\t".join(["", *_names(list(by_site))])]
    if positions:
        for axis, angles in zip("YX", zip(*positions, strict=True), strict=True):
            header.append("\t".join([f"cpt:{axis}", *(f"{angle:.4f}" for angle in angles)]))
    lines = [NAMESPACE, "cpt:ncats=3"]
    for category in range(3):
        tags = f"cpt:C={category + 1}, cpt:clim_prob={1 / 3:.12f}"
        if category == 0:
            tags = (
                f"cpt:field={usable[0].predictand.cpt_field}, {tags}, cpt:nrow={len(periods)}, "
                f"cpt:ncol={len(by_site)}, cpt:row=T, cpt:col={'station' if positions else 'index'}, "
                f"cpt:units=probability (%), cpt:missing={MISSING}"
            )
        lines += [tags, *header]
        for period in periods:
            of_period = (newest.get((period, site)) for site in by_site)
            chances = (100 * row.chances[category] if row and row.chances else MISSING for row in of_period)
            lines.append("\t".join([_as_date(period), *(f"{chance:.6f}" for chance in chances)]))
    return (f"{line}\n" for line in lines)


def grid_as_cpt(issue: Issue, horizon: Horizon) -> Iterator[str]:
    """One period. Every block has all its tags, and its rows run from the north."""
    domain = issue.model.domain
    if not isinstance(domain, Grid):
        raise InputError(
            f"The model {issue.revision.model} has no grid.",
            "For a CPT file of its series, use `tidings forecasts --format cpt`.",
        )
    if issue.revision.state not in ("issued", "trial"):
        raise InputError(
            f"A CPT file cannot say that a forecast is {issue.revision.state}, so none is written."
        )
    fields = issue.fields([horizon]).isel(lead=0)
    chances = np.stack([fields[name].values for name in ("p_below", "p_near", "p_above")])
    dates = f"cpt:T={_as_date(issue.period(horizon))}, cpt:S={issue.revision.month.plus(1)}-01T00:00"
    lat, lon = domain.axes
    lon = (lon + 180) % 360 - 180 if domain.is_world else lon
    columns = lon.argsort()
    yield f"{NAMESPACE}\ncpt:nfields=1\ncpt:ncats=3\n"
    for category, percents in enumerate(np.nan_to_num(100 * domain.to_map(chances), nan=MISSING), 1):
        yield (
            f"cpt:field={issue.model.card.quantity.cpt_field}, {dates}, cpt:C={category}, "
            f"cpt:clim_prob={1 / 3:.12f}, cpt:nrow={lat.size}, cpt:ncol={lon.size}, cpt:row=Y, cpt:col=X, "
            f"cpt:units=probability (%), cpt:missing={MISSING}\n"
        )
        yield "".join(f"\t{east:.4f}" for east in lon[columns]) + "\n"
        for north, row in zip(lat[::-1], percents[::-1, columns].tolist(), strict=True):
            yield "\t".join(f"{number:.4f}" for number in (north, *row)) + "\n"


def _as_date(period: Period) -> str:
    """'2022-06', '2022-06/08' or '2022-12/2023-02'."""
    first = period.first
    last = period.last
    return f"{first}/{last.number:02d}" if first < last and first.year == last.year else str(period)


def _names(sites: Sequence[str]) -> list[str]:
    """CPT reads ASCII, splits a row at spaces, and keeps 16 characters of a name."""
    names: dict[str, None] = {}
    for site in sites:
        plain = as_ascii(re.sub(r"^the .*around ", "", site))
        name = stem = (re.sub(r"[^\w.-]+", "_", plain).strip("_-") or "site")[:MAX_NAME]
        count = 1
        while name in names:
            count += 1
            name = f"{stem[: MAX_NAME - len(str(count)) - 1]}_{count}"
        names[name] = None
    return list(names)


def _positions(home: Home, by_site: dict[str, Forecast]) -> list[tuple[float, float]]:
    """Each site's own, or else that of its series. Empty unless every site has one."""
    stored = {place.name: place for place in queries.places(home.database)}
    positions = []
    for forecast in by_site.values():
        place = stored[forecast.site]
        point = None if forecast.area else place.point
        if point is None:
            model = models.with_id(home, forecast.origin.model)
            for site in covered(model, [place]):
                point = None if site.position is None else point_of(model.domain, site.position)
        if point is None or math.isnan(point[0]):
            return []
        positions.append(point)
    return positions
