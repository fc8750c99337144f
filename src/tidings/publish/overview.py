"""A gridded model's whole area: its maps, and the shares of its land for the words beside them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tidings.forecast.sites import Site
from tidings.geography import grid, land
from tidings.geography.domains import Grid
from tidings.publish import maps
from tidings.publish.issue import Issue
from tidings.publish.wording import LEANS_FROM
from tidings.windows import Horizon

Layer = Literal["outlook", "ocean", "skill"]


def _grid_of(issue: Issue) -> Grid:
    assert isinstance(issue.model.domain, Grid)
    return issue.model.domain


def draw(issue: Issue, layer: Layer, horizon: Horizon, sites: Sequence[Site]) -> bytes:
    domain, points = _grid_of(issue), issue.points(sites)
    at = issue.grids[horizon.window].sel(lead=horizon.lead)
    if layer == "skill":
        record = issue.model.statistics[["record_hits", "record_cases"]].isel(
            horizon=issue.model.position_of(horizon), month=issue.revision.month % 12, delay=0
        )
        return maps.hit_rate(
            domain, domain.to_map((record["record_hits"] / record["record_cases"]).values), points
        )
    if layer == "ocean":
        return maps.signal(domain, at["p_warm"].values, at["opportunity"].values, points)
    return maps.outlook(domain, at["p_below"].values, at["p_above"].values, at["opportunity"].values, points)


def shares(issue: Issue, horizon: Horizon) -> dict[str, float]:
    """Of the land, by area."""
    domain, at = _grid_of(issue), issue.grids[horizon.window].sel(lead=horizon.lead)
    land_share = land.land_share() if domain.is_world else land.share_of_cells(*domain.axes)
    area = np.where(
        np.isfinite(at["p_warm"].values), land_share * grid.area_weights(domain.axes[0])[:, None], 0
    )
    flagged, warm = at["opportunity"].values > 0, at["p_warm"].values > 0.5
    masks = {
        "above": at["p_above"].values >= LEANS_FROM,
        "below": at["p_below"].values >= LEANS_FROM,
        "flagged_warm": flagged & warm,
        "flagged_cool": flagged & ~warm,
    }
    return {name: float(area[mask].sum() / area.sum()) for name, mask in masks.items()}
