"""One revision of a month, opened: its model, its forecasts for any place, and the relevance behind them."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import xarray as xr

from tidings.concepts.periods import Horizon, Period, Window
from tidings.concepts.predictors import GUIDANCE, LAND, OCEAN
from tidings.concepts.thresholds import Threshold, Typed
from tidings.errors import InputError, NotFoundError
from tidings.forecast import anomalies, cf, lrp, relevance
from tidings.forecast.exceedance import Distributions, Odds
from tidings.forecast.model import Model
from tidings.forecast.site_forecast import Forecast
from tidings.forecast.sites import Site, covered, locate, point_of
from tidings.geography import stations
from tidings.geography.places import Place
from tidings.ingest.records import Observed
from tidings.publish.words import notices
from tidings.store import rows, standing
from tidings.store.database import queries
from tidings.store.database.forecast_row import ForecastRow
from tidings.store.files import forecast_files, models, recent_files
from tidings.store.home import Home
from tidings.store.standing import Revision


class Issue:
    def __init__(self, home: Home, revision: Revision) -> None:
        self.home = home
        self.revision = revision
        self.model: Model = models.with_id(home, revision.model)

    @cached_property
    def _contents(self) -> forecast_files.Contents:
        return forecast_files.load(self.home, self.revision, self.model)

    @cached_property
    def _rivals(self) -> list[Revision]:
        """All the revisions of its month and predictand."""
        return queries.of_month(self.home.database, self.revision.month, predictand=self.revision.predictand)

    @cached_property
    def previous(self) -> Issue:
        """What readers were shown a month before. For a trial, that of its own model if there is one."""
        revision = self.revision
        month = revision.month.plus(-1)
        stored = queries.of_month(self.home.database, month, predictand=revision.predictand)
        own = standing.for_readers([one for one in stored if one.model == revision.model and revision.trial])
        shown = own[0] if own else queries.shown(self.home.database, month, predictand=revision.predictand)
        return Issue(self.home, shown)

    @property
    def standing(self) -> list[notices.Notice]:
        """What a reader must be told if it has been withdrawn or replaced."""
        return notices.of_standing([self.revision], self._rivals)

    @cached_property
    def horizons(self) -> list[Horizon]:
        return self.model.horizons_from(self.revision.month)

    @cached_property
    def named_seasons(self) -> list[Horizon]:
        """Those of the model or the settings that it forecasts, the soonest first."""
        seasons = [*(window for window in self.model.windows if window.is_named), *self.home.settings.seasons]
        in_reach = {
            one for season in seasons for one in self.model.horizons_from(self.revision.month, season)
        }
        return sorted(in_reach, key=self.period)

    def window_of(self, horizon: Horizon) -> Window:
        running = Window(horizon.months)
        return running if horizon.lead in self.model.leads(running) else self.period(horizon).season

    def horizon(self, window: Window | None = None, lead: int | None = None) -> Horizon:
        """The one that it has which comes closest to that asked for. By default the headline's."""
        month = self.revision.month
        if not (window and self.model.horizons_from(month, window)):
            first = self.horizons[0]
            window = self.window_of(self.named_seasons[0] if self.window_of(first).is_named else first)
        leads = [horizon.lead for horizon in self.model.horizons_from(month, window)]
        return Horizon(window.months, window.nearest_lead(leads, lead))

    def exact_horizon(self, window: Window | None, lead: int | None = None) -> Horizon:
        """As `horizon`, but no other stands in for one that it lacks."""
        self.model.require(window := window or self.window_of(self.horizon()), lead, self.revision.month)
        return self.horizon(window, lead)

    def horizons_in(self, window: Window | None) -> list[Horizon]:
        """By default, in the headline's window. One that it lacks is refused."""
        window = window or self.window_of(self.horizon())
        self.model.require(window, sst_month=self.revision.month)
        return self.model.horizons_from(self.revision.month, window)

    def period(self, horizon: Horizon) -> Period:
        return horizon.period(self.revision.month)

    def fields(self, horizons: Sequence[Horizon]) -> xr.Dataset:
        """Forecasts of one length over (lead, site), with whether the model has shown skill for each."""
        model = self.model
        month = self.revision.month
        found = forecast_files.fields(model, month, self._contents.fields, horizons)
        fields = xr.Dataset(
            {name: (("lead", "site"), field) for name, field in found.items()},
            {"lead": [horizon.lead for horizon in horizons], "sst_month": month},
        )
        calibration = model.statistics.calibration
        delay = fields["delay"].isel(lead=0, drop=True).astype(int)
        sets = fields["guidance_set"].astype(int).rename(lead="horizon")
        skilled = calibration.skilled.isel(horizon=list(map(model.position_of, horizons)))
        skilled = calibration.for_cases(skilled, fields["sst_month"], delay, sets)
        unknown = [name for name in ("temperature", "percent_of_normal") if fields[name].isnull().all()]
        return fields.drop_vars(unknown).assign(
            delay=delay, skilled=skilled.rename(horizon="lead").transpose("lead", "site")
        )

    def odds(self, horizons: Sequence[Horizon], threshold: Threshold) -> Odds:
        """As (horizon, site)."""
        fields = forecast_files.fields(self.model, self.revision.month, self._contents.fields, horizons)
        return Distributions.of(fields, threshold.predictand).odds(threshold)

    def grid(self, window: Window | None, typed: Typed) -> xr.Dataset:
        """One window's forecasts and the SST, as CF. A grid's whole areas are left to `forecasts`."""
        model = self.model
        horizons = self.horizons_in(window)
        attributes = self._contents.attributes | {
            "revision": self.revision.number,
            "window": horizons[0].months,
        }
        for notice in self.standing:
            attributes["warning"] = " ".join(notice)
        fields = self.fields(horizons).drop_vars([] if model.statistics.guided else "guidance_set")
        for threshold in typed.parsed(model.card.quantity, self.home.settings.units):
            columns = self.odds(horizons, threshold).columns(threshold)
            fields = fields.assign({name: (("lead", "site"), column) for name, column in columns.items()})
            attributes[f"{threshold.side}_in_words"] = str(threshold)
        described = cf.as_cf(fields, model.domain, model.card.quantity).drop_dims("country", errors="ignore")
        return cf.with_sst(cf.with_usual_longitudes(described), self.sst, model.domain).assign_attrs(
            attributes
        )

    @property
    def sst(self) -> np.ndarray:
        return self._contents.sst

    @cached_property
    def sst_from_normal(self) -> np.ndarray:
        return anomalies.from_normal(self.model.statistics.ocean, self.sst, self.revision.month)

    @cached_property
    def sst_as_seen(self) -> np.ndarray:
        """What the network is given."""
        maps = anomalies.as_maps(self.sst, np.array([self.revision.month]))
        return anomalies.predictor(self.model.statistics.ocean, maps).values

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

    @property
    def provenance(self) -> str:
        """For a picture that stands alone: where it is from, and anything that a reader must be warned of."""
        revision = self.revision
        warnings = [*self.standing, *notices.about([revision], is_sample=self.home.is_sample)]
        models = " + ".join(use.name for use in revision.guidance if use.path)
        sources = revision.month.name + (f", and the dynamical forecast of {models}" if models else "")
        return " ".join([f"From the ocean of {sources}.", *(one.title for one in warnings)])

    @cached_property
    def _stored_places(self) -> dict[str, Place]:
        return {place.name: place for place in queries.places(self.home.database)}

    @cached_property
    def _stored_stations(self) -> dict[str, str | None]:
        return queries.stations_of_rows(self.home.database, self.revision)

    def is_stored(self, site: Site) -> bool:
        """Whether it is a named site. A place that only borrows the name of one is not."""
        if (place := self._stored_places.get(site.name)) is None:
            return False
        return place == site.place or [one.position for one in covered(self.model, [place])] == [
            site.position
        ]

    def as_stored(self, site: Site) -> Site:
        """A named site keeps the station that its forecast was made for, or else stays its area's."""
        if not self.is_stored(site):
            return site
        if (place := self._stored_places[site.name]) != site.place:
            site = locate(self.model, place)._replace(place=site.place, cell=site.cell)
        if site.name not in self._stored_stations:
            return site
        station = self._stored_stations[site.name]
        return site._replace(station=stations.with_id(station, self.model.card.quantity) if station else None)

    def rows(self, sites: Sequence[Site]) -> dict[tuple[str, Horizon], ForecastRow]:
        """From the forecast file, so that any place has them, named or not."""
        revision = self.revision
        is_issued = revision.state == "issued"
        place = {
            "is_current": is_issued and standing.current(self._rivals) == revision,
            "of_record": is_issued and standing.for_queries(self._rivals, of_record=True)[:1] == [revision],
        }
        found = rows.at_sites(self.model, revision, self._contents, list(map(self.as_stored, sites)), **place)
        return {(row.site, Horizon(row.window, row.lead)): row for row in found}

    def forecasts(self, sites: Sequence[Site]) -> dict[tuple[str, Horizon], Forecast]:
        return {key: row.as_forecast() for key, row in self.rows(sites).items()}

    def relevance(self, site: Site, horizon: Horizon, rule: lrp.Rule = "z") -> xr.DataArray:
        """The map adds up to the ocean's part. The attributes `land` and `guidance` are the rest."""
        forecast = self.forecasts([site])[site.name, horizon]
        quantity = forecast.predictand
        if site.position is None or not forecast.has_signal:
            raise NotFoundError(f"No part of the ocean is behind this: it is only the usual {quantity.name}.")
        explain = partial(
            relevance.explain,
            self.model,
            self.sst,
            self.revision.month,
            site.position,
            horizon,
            forecast.delay,
            forecast.guided_by,
        )
        slope = quantity.slope(quantity.transform(forecast.baseline), quantity.transform(forecast.median))
        if forecast.station and (of_area := explain().attrs["ocean_signal"]):
            slope = forecast.parts[OCEAN].amount / of_area
        found = explain(rule, slope)
        return found.assign_attrs(
            site=site.name,
            land=forecast.parts[LAND].amount,
            guidance=forecast.parts[GUIDANCE].amount,
            guided_by=forecast.guided_by or "",
            predictand=quantity.name,
            revision=self.revision.number,
        )

    def points(self, sites: Sequence[Site]) -> list[tuple[float, float]]:
        domain = self.model.domain
        centres = {site.name: point_of(domain, site.position) for site in sites if site.position is not None}
        points = filter(None, (site.place.point or centres.get(site.name) for site in sites))
        return [point for point in points if np.isfinite(point[0])]
