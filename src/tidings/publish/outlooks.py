"""Everything that a bulletin or a web page says about one site in one month."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tidings.errors import TidingsError
from tidings.forecast import cf, lrp, relevance
from tidings.forecast.model import Model
from tidings.forecast.sites import Site, covered
from tidings.geography.grid import area_weights
from tidings.geography.land import land_share
from tidings.geography.oceans import leading_regions
from tidings.months import HEADLINE_LEAD
from tidings.publish import maps
from tidings.publish.wording import LEANS_FROM
from tidings.skill import track_record
from tidings.store import issued, queries, standing
from tidings.store.home import Home
from tidings.store.queries import Filter
from tidings.store.standing import Revision

_SCORED_FIELDS = (
    "site",
    "lead",
    "season",
    "centre",
    "kind",
    "opportunity",
    "p_warm",
    "departure",
    "sd",
    "trend",
    "ocean",
    "observed",
)
RECENT_OUTCOMES = 3


class Season(NamedTuple):
    """A forecast, last month's for the same season, and the model's record for it."""

    row: Any
    before: Any
    record: track_record.HeldOut


class Explanation(NamedTuple):
    png: bytes
    regions: list[tuple[str, float]]


@dataclass(frozen=True)
class Outlook:
    site: Site
    seasons: list[Season]
    outcomes: list[Any]
    running: dict[str, tuple[track_record.Tally, track_record.Tally]]

    def season(self, lead: int = HEADLINE_LEAD) -> Season:
        return min(self.seasons, key=lambda season: abs(season.row.lead - lead))

    @property
    def flagged(self) -> list[Season]:
        return [season for season in self.seasons if season.row.opportunity]

    @property
    def explained(self) -> Season:
        """The season whose relevance a bulletin maps: the headline, unless only others are flagged."""
        return self.season() if self.season().row.opportunity or not self.flagged else self.flagged[0]


class Issue:
    """One revision of a month, with its model and grid."""

    def __init__(self, home: Home, revision: Revision) -> None:
        self.home, self.revision = home, revision
        self.model: Model = issued.model_of(home, revision.model)

    @cached_property
    def grid(self) -> xr.Dataset:
        return issued.grid_of(self.home, self.revision)

    def lead(self, wanted: int = HEADLINE_LEAD) -> int:
        return min(self.model.leads, key=lambda lead: abs(lead - wanted))

    def rows(self, sites: Sequence[Site]) -> dict[tuple[str, int], Any]:
        """From the grid, so that any place has them, named or not."""
        shared = {
            "model": self.revision.model,
            "normal": self.model.card.normal,
            "withheld": self.revision.withheld,
        }
        rows = issued.forecast_rows(self.model, self.revision.month, self.grid, sites)
        return {(row["site"], row["lead"]): SimpleNamespace(**row, **shared) for row in rows}

    def _last_months(self) -> Revision:
        """What readers were shown a month ago. A trial is compared with its own model."""
        month = self.revision.month.plus(-1)
        own = [one for one in queries.of_month(self.home.database, month) if one.model == self.revision.model]
        if self.revision.trial and (shown := standing.for_readers(own)):
            return shown[0]
        return queries.shown(self.home.database, month)

    def _track_record(self, where: Filter) -> Filter:
        model = self.revision.model if self.revision.trial else None
        return queries.track_record(self.home.database, replace(where, model=model))

    def outlooks(self, sites: Sequence[Site]) -> list[Outlook]:
        """The record stops at the seasons that had ended by the SST month, as it did on the day."""
        month, database = self.revision.month, self.home.database
        rows, before = self.rows(sites), {}
        with suppress(TidingsError):  # last month may be absent or damaged, and this one does not wait for it
            previous = Issue(self.home, self._last_months())
            before = previous.rows(covered(previous.model, [site.place for site in sites]))
        named = Filter(sites=[site.name for site in sites])
        for stored in queries.forecasts(
            database, replace(named, first=month, last=month, revision=self.revision.number)
        ):
            rows[stored.site, stored.lead].temperature = stored.temperature
        verified = defaultdict(list)
        for row in queries.forecasts(
            database, self._track_record(replace(named, last=month)), fields=_SCORED_FIELDS
        ):
            if row.centre < str(month):
                verified[row.site].append(row)
        return [
            Outlook(
                site,
                [
                    Season(
                        rows[site.name, lead],
                        before.get((site.name, lead + 1)),
                        track_record.held_out(self.model, site.position, lead, month),
                    )
                    for lead in self.model.leads
                ],
                [row for row in verified[site.name] if row.lead == self.lead()][-RECENT_OUTCOMES:][::-1],
                track_record.running_record(verified[site.name]),
            )
            for site in sites
        ]

    def relevance(self, site: Site, lead: int, rule: lrp.Rule = "z") -> xr.DataArray:
        found = relevance.explain(
            self.model, self.grid["sst"].values, self.revision.month, site.position, lead, rule
        )
        return found.assign_attrs(site=site.name)

    def explanation(self, site: Site, lead: int, rule: lrp.Rule = "z") -> Explanation:
        values = self.relevance(site, lead, rule).values
        return Explanation(maps.relevance(values, self.points([site])), leading_regions(values))

    def points(self, sites: Sequence[Site]) -> list[maps.Point]:
        lat, lon = (self.model.statistics[name].values for name in ("site_lat", "site_lon"))
        points = [site.place.point or (lat[site.position], lon[site.position]) for site in sites]
        return [point for point in points if np.isfinite(point[0])]

    def world_map(self, layer: str, lead: int, sites: Sequence[Site]) -> bytes:
        """`layer` is 'outlook', 'ocean' or 'skill'. The model must be gridded."""
        at, points = self.grid.sel(lead=lead), self.points(sites)
        if layer == "skill":
            record = self.model.statistics.sel(lead=lead, month=self.revision.month.number)
            return maps.hit_rate(
                cf.on_map((record["record_hits"] / record["record_cases"]).values, cf.cells(record)), points
            )
        if layer == "ocean":
            return maps.ocean_signal(at["p_warm"].values, at["opportunity"].values, points)
        return maps.outlook(at["p_below"].values, at["p_above"].values, at["opportunity"].values, points)

    def world_summary(self, lead: int) -> dict[str, float]:
        """Shares of the land, by area, for the words beside the map."""
        at = self.grid.sel(lead=lead)
        area = np.where(
            np.isfinite(at["p_warm"].values), land_share() * area_weights(at["lat"].values)[:, None], 0
        )
        flagged, warm = at["opportunity"].values > 0, at["p_warm"].values > 0.5
        masks = {
            "above": at["p_above"].values >= LEANS_FROM,
            "below": at["p_below"].values >= LEANS_FROM,
            "flagged_warm": flagged & warm,
            "flagged_cool": flagged & ~warm,
        }
        return {name: float(area[mask].sum() / area.sum()) for name, mask in masks.items()}
