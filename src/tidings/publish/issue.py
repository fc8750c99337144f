"""One revision of a month, opened: its model, its forecasts for any place, and the relevance behind them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import xarray as xr

from tidings.forecast import lrp, relevance
from tidings.forecast.model import Model
from tidings.forecast.recent import Delay
from tidings.forecast.record import Forecast
from tidings.forecast.sites import Site
from tidings.months import Month
from tidings.store import forecast_files, models, rows
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.windows import SEASON, Horizon, Window


def delay_of(forecast: Forecast) -> Delay:
    if forecast.observed_to is None:
        return Delay.ABSENT
    return Delay(Month.parse(forecast.sst_month) - Month.parse(forecast.observed_to))


class Issue:
    def __init__(self, home: Home, revision: Revision) -> None:
        self.home, self.revision = home, revision
        self.model: Model = models.with_id(home, revision.model)

    @cached_property
    def grids(self) -> dict[Window, xr.Dataset]:
        return {
            window: forecast_files.load(self.home, self.revision, window)
            for window in {SEASON, *self.model.windows}
        }

    def grid(self, window: Window) -> xr.Dataset:
        """One window's forecasts, with the SST."""
        if window not in self.model.windows:
            self.model.position_of(Horizon(window, window.headline_lead))
        return self.grids[window].assign(sst=self.grids[SEASON]["sst"])

    @property
    def sst(self) -> np.ndarray:
        return self.grids[SEASON]["sst"].values

    def horizon(self, window: Window | None = None, lead: int | None = None) -> Horizon:
        """The one that the model has which comes closest to that asked for. By default the headline's."""
        window = window if window in self.model.windows else self.model.windows[0]
        return Horizon(window, window.nearest_lead(self.model.leads(window), lead))

    def period(self, horizon: Horizon) -> str:
        return horizon.window.name(self.revision.month.plus(horizon.lead))

    def forecasts(self, sites: Sequence[Site]) -> dict[tuple[str, Horizon], Forecast]:
        """From the forecast file, so that any place has them, named or not."""
        found = rows.at_sites(self.model, self.revision, self.grids, sites)
        return {(one.site, Horizon(one.period, one.lead)): one for one in found}

    def relevance(self, site: Site, horizon: Horizon, rule: lrp.Rule = "z") -> xr.DataArray:
        """The map adds up to the ocean's part. The attribute `land` is the rest of the signal."""
        self.model.position_of(horizon)
        forecast = self.forecasts([site])[site.name, horizon]
        found = relevance.explain(
            self.model, self.sst, self.revision.month, site.position, horizon, delay_of(forecast), rule
        )
        return found.assign_attrs(
            site=site.name, land=forecast.land, predictand=forecast.predictand, revision=forecast.revision
        )

    def points(self, sites: Sequence[Site]) -> list[tuple[float, float]]:
        domain = self.model.domain
        points = [
            site.place.point or (domain.lat[site.position], domain.lon[site.position]) for site in sites
        ]
        return [point for point in points if np.isfinite(point[0])]
