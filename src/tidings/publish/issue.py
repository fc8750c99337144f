"""One revision of a month, opened: its model, its forecasts for any place, and the relevance behind them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.windows import Horizon, Window
from tidings.errors import InputError
from tidings.forecast import anomalies, cf, lrp, relevance
from tidings.forecast.model import Model
from tidings.forecast.recent import Delay
from tidings.forecast.site_forecast import Forecast
from tidings.forecast.sites import Site
from tidings.ingest.records import Observed
from tidings.publish.words import notices
from tidings.store import rows, standing
from tidings.store.database import queries
from tidings.store.files import forecast_files, models, recent_files
from tidings.store.home import Home
from tidings.store.standing import Revision


def delay_of(forecast: Forecast) -> Delay:
    if forecast.observed_to is None:
        return Delay.ABSENT
    return Delay(Month.parse(forecast.sst_month) - Month.parse(forecast.observed_to))


class Issue:
    def __init__(self, home: Home, revision: Revision) -> None:
        self.home, self.revision = home, revision
        self.model: Model = models.with_id(home, revision.model)

    @cached_property
    def _contents(self) -> forecast_files.Contents:
        return forecast_files.load(self.home, self.revision, self.model)

    @cached_property
    def _rivals(self) -> list[Revision]:
        """All the revisions of its month and predictand."""
        return queries.of_month(self.home.database, self.revision.month, predictand=self.revision.predictand)

    @property
    def standing(self) -> list[notices.Notice]:
        """What a reader must be told if it has been withdrawn or replaced."""
        return notices.of_standing([self.revision], self._rivals)

    def fields(self, window: Window) -> xr.Dataset:
        """One window's forecasts over (lead, site), with whether the model has shown skill for each."""
        model, month = self.model, self.revision.month
        model.require(window)
        leads = model.leads(window)
        horizons = [model.position_of(Horizon(window, lead)) for lead in leads]
        found = forecast_files.fields(model, month, window, self._contents)
        fields = xr.Dataset(
            {name: (("lead", "site"), one) for name, one in found.items()},
            {"lead": leads, "sst_month": month},
        )
        delay = fields["delay"].isel(lead=0, drop=True).astype(int)
        skilled = model.for_cases(
            model.statistics["skilled"].isel(horizon=horizons), fields["sst_month"], delay
        )
        unknown = [name for name in ("temperature", "percent_of_normal") if fields[name].isnull().all()]
        return fields.drop_vars(unknown).assign(
            delay=delay, skilled=skilled.rename(horizon="lead").transpose("lead", "site")
        )

    def grid(self, window: Window) -> xr.Dataset:
        """One window's forecasts and the SST, as CF. A grid's countries are left to `forecasts`."""
        model = self.model
        attributes = self._contents.attributes | {"revision": self.revision.number, "window": window.months}
        for notice in self.standing:
            attributes["warning"] = " ".join(notice)
        described = cf.as_cf(self.fields(window), model.domain, model.card.quantity).drop_dims(
            "country", errors="ignore"
        )
        return cf.with_sst(cf.with_usual_longitudes(described), self.sst, model.domain).assign_attrs(
            attributes
        )

    @property
    def sst(self) -> np.ndarray:
        return self._contents.sst

    @cached_property
    def sst_from_normal(self) -> np.ndarray:
        return anomalies.from_normal(self.model.statistics, self.sst, self.revision.month)

    @cached_property
    def sst_as_seen(self) -> np.ndarray:
        """What the network is given."""
        maps = anomalies.as_maps(self.sst, np.array([self.revision.month]))
        return anomalies.predictor(self.model.statistics, maps).values

    @cached_property
    def recent(self) -> Observed | None:
        """The observations that the forecast was given, unless it had none or their file is lost."""
        try:
            return (
                recent_files.load(self.home, self.model, self.revision.recent)
                if self.revision.recent
                else None
            )
        except InputError:
            return None

    def horizon(self, window: Window | None = None, lead: int | None = None) -> Horizon:
        """The one that the model has which comes closest to that asked for. By default the headline's."""
        window = window if window in self.model.windows else self.model.windows[0]
        return Horizon(window, window.nearest_lead(self.model.leads(window), lead))

    @property
    def provenance(self) -> str:
        """For a picture that stands alone: where it is from, and anything that a reader must be warned of."""
        revision = self.revision
        warnings = [*self.standing, *notices.about([revision], is_sample=self.home.is_sample)]
        return " ".join([f"From the ocean of {revision.month.name}.", *(one.title for one in warnings)])

    def period(self, horizon: Horizon) -> str:
        return horizon.window.name(self.revision.month.plus(horizon.lead))

    def forecasts(self, sites: Sequence[Site]) -> dict[tuple[str, Horizon], Forecast]:
        """From the forecast file, so that any place has them, named or not."""
        revision = self.revision
        is_issued = revision.state == "issued"
        place = {
            "is_current": is_issued and standing.current(self._rivals) == revision,
            "of_record": is_issued and standing.for_queries(self._rivals, of_record=True)[:1] == [revision],
        }
        found = rows.at_sites(self.model, revision, self._contents, sites, **place)
        return {(one.site, Horizon(one.period, one.lead)): one for one in found}

    def relevance(self, site: Site, horizon: Horizon, rule: lrp.Rule = "z") -> xr.DataArray:
        """The map adds up to the ocean's part. The attribute `land` is the rest of the signal."""
        self.model.require(*horizon)
        forecast = self.forecasts([site])[site.name, horizon]
        quantity = forecast.quantity
        slope = quantity.slope(quantity.transform(forecast.baseline), quantity.transform(forecast.q50))
        found = relevance.explain(
            self.model, self.sst, self.revision.month, site.position, horizon, delay_of(forecast), rule, slope
        )
        return found.assign_attrs(
            site=site.name, land=forecast.land, predictand=forecast.predictand, revision=forecast.revision
        )

    def points(self, sites: Sequence[Site]) -> list[tuple[float, float]]:
        domain = self.model.domain
        points = [
            site.place.point or (float(domain.lat[site.position]), float(domain.lon[site.position]))
            for site in sites
        ]
        return [point for point in points if np.isfinite(point[0])]
