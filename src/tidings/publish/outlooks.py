"""Everything that a bulletin or a web page says about one site in one month."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.periods import MONTH, Horizon, Period
from tidings.concepts.predictands import TEMPERATURE, DegreeDays, Predictand
from tidings.concepts.predictors import GUIDANCE, OCEAN, Delay
from tidings.errors import TidingsError
from tidings.forecast import downscaling, lrp
from tidings.forecast.distribution import THIRDS, Distribution, Normal
from tidings.forecast.site_forecast import Forecast, Usual
from tidings.forecast.sites import Site, area_of, covered
from tidings.geography import towns
from tidings.geography.areas import Kind
from tidings.publish import degree_day_rows
from tidings.publish.drawing import maps, ocean, outlook_chart
from tidings.publish.drawing.legends import Mark
from tidings.publish.drawing.outlook_chart import Past
from tidings.publish.issue import Issue
from tidings.publish.site_records import SiteRecords
from tidings.publish.words import statements, wording
from tidings.publish.words.numerals import Amounts
from tidings.skill import track_record
from tidings.store.database import queries
from tidings.store.database.forecast_row import ForecastRow
from tidings.store.database.queries import Filter
from tidings.store.files import station_outcomes

CHARTED_MONTHS = 6


class PeriodOutlook(NamedTuple):
    """A forecast, and the model's track record for it."""

    forecast: Forecast
    record: track_record.HeldOut

    @property
    def horizon(self) -> Horizon:
        return self.forecast.horizon


@dataclass(frozen=True)
class Outlook:
    """One site's forecasts for one predictand and SST month, with its `verified` past."""

    issue: Issue
    site: Site
    periods: dict[Horizon, PeriodOutlook]
    headline: PeriodOutlook
    verified: SiteRecords
    tells_changes: bool

    @property
    def running(self) -> dict[str, tuple[track_record.Tally, track_record.Tally]]:
        return self.verified.running(self.site)

    @cached_property
    def outcomes(self) -> list[Forecast]:
        return self.verified.outcomes(self.site)

    @property
    def predictand(self) -> Predictand:
        return self.issue.model.card.quantity

    @property
    def name(self) -> str:
        """The site's, unless it is a cell that goes by its position."""
        site = self.site
        if site.position is None or site.place.point or site.name != self.issue.model.sites[site.position]:
            return site.name
        title = self.issue.model.domain.title(site.position)
        return title[0].upper() + title[1:] if site.area and site.area.kind == Kind.CELL else site.name

    @property
    def title(self) -> str:
        """'Rainfall', or 'Rainfall in Peru as a whole' if that is all that there is for a town."""
        site = self.site
        if site.station or not (site.stand_in and site.area):
            return self.predictand.title
        return f"{self.predictand.title} {'at' if site.area.kind == Kind.SERIES else 'in'} {self.area_title}"

    @property
    def where(self) -> str:
        """What the forecast is for, and what it is made from."""
        site = self.site
        forecast = self.headline.forecast
        inputs = wording.inputs_used(forecast, self.issue.model.uses_recent)
        region = towns.region_for(site.place)
        remark = (
            f"{region.name} is a whole region, taken here at {region.stands_at}, the middle of its towns. "
            if region
            else ""
        )
        if not site.station:
            return f"{remark}The forecast is for {site.cell}. {inputs}".strip()
        words = f"{remark}The forecast is for {site.station.describe(site.place.point)}."
        return (
            f"{words} Its signal is that of {site.cell}. {inputs}".strip() if forecast.has_signal else words
        )

    @cached_property
    def of_area(self) -> Outlook | None:
        """For a town at its station: the outlook of the area around it, which is what the map shows."""
        if not (self.site.station and (area := area_of(self.issue.model, self.site))):
            return None
        return of_sites(self.issue, [area], self.headline.horizon, with_past=False)[0]

    @property
    def on_the_map(self) -> str:
        """What the map's colour there stands for."""
        shown = self.of_area or self
        if not shown.site.area or shown.site.area.kind == Kind.GROUP:
            return ""
        area = self.area_title if self.site.stand_in else "it"
        return wording.on_the_map(area, shown.headline.forecast)

    @property
    def area_title(self) -> str:
        area = self.site.area
        if area and area.kind in (Kind.COUNTRY, Kind.REGION):
            return f"{area.in_a_sentence} as a whole"
        return str(self.site.stand_in)

    def degree_days(self, wanted: DegreeDays) -> dict[Horizon, Forecast]:
        """Empty unless this is the temperature at a station."""
        if not (self.site.station and self.predictand == TEMPERATURE):
            return {}
        rows = rows_at(self.issue, [self.site])
        return {
            one: degree_day_rows.of(rows[self.site.name, one], wanted).as_forecast() for one in self.periods
        }

    @property
    def named(self) -> list[PeriodOutlook]:
        """The named seasons, apart from the headline."""
        return [self.periods[one] for one in self.issue.named_seasons if one != self.headline.horizon]

    @cached_property
    def flagged(self) -> list[PeriodOutlook]:
        """Of the headline's window, and then of the named seasons."""
        horizons = self.issue.horizons_in(self.issue.window_of(self.headline.horizon))
        periods = (self.periods[one] for one in dict.fromkeys([*horizons, *self.issue.named_seasons]))
        return [period for period in periods if period.forecast.opportunity]

    @property
    def featured(self) -> PeriodOutlook:
        """The period whose relevance a bulletin maps: the headline, unless only others are flagged."""
        return self.headline if self.headline.forecast.opportunity or not self.flagged else self.flagged[0]

    @property
    def told(self) -> list[PeriodOutlook]:
        """The periods that get a statement each."""
        return [self.headline, *self.named]

    @property
    def also_flagged(self) -> list[Forecast]:
        told = {period.horizon for period in self.told}
        return [period.forecast for period in self.flagged if period.horizon not in told]

    def background(self, period: PeriodOutlook, units: str) -> list[str]:
        """Why it says what it does, how that has changed, and its record."""
        forecast, record = period
        before, area_is_new = self._last_month(period.horizon)
        has_direction = statements.of(forecast, units).direction
        is_news = has_direction or (before and before.opportunity)
        sentences = [
            statements.why(forecast, self.waters(period) if has_direction else [], units),
            statements.change(forecast, before, units, area_is_new) if is_news else "",
            statements.record(forecast, record) if has_direction else "",
            self.caveat(period),
        ]
        return list(filter(None, sentences))

    def caveat(self, period: PeriodOutlook) -> str:
        alike = self.verified.in_season(self.site, period.forecast.period.season)
        return statements.caveat(alike, period.record)

    def _last_month(self, horizon: Horizon) -> tuple[Forecast | None, bool]:
        """What readers were shown a month ago for the period, and whether that was for another area."""
        if self.tells_changes and self.issue.revision.state != "withdrawn":
            with suppress(TidingsError):  # last month may be absent or damaged, and this one does not wait
                previous = self.issue.previous
                for then in map(previous.as_stored, covered(previous.model, [self.site.place])):
                    forecast = previous.forecasts([then]).get(
                        (then.name, horizon._replace(lead=horizon.lead + 1))
                    )
                    return forecast, (then.station or then.area) != (self.site.station or self.site.area)
        return None, False

    def waters(self, period: PeriodOutlook) -> list[str]:
        if not period.forecast.has_signal:
            return []
        relevance = self.issue.relevance(self.site, period.horizon).values
        return ocean.waters_behind(relevance, self.issue.sst_from_normal, self.issue.sst_as_seen)

    def relevance_map(self, horizon: Horizon, rule: lrp.Rule = "z", *, alone: bool = False) -> bytes:
        """The relevance map as PNG. With `alone`, its title and key are drawn in."""
        less, more = (f"Pushed {side}" for side in self.predictand.sides)
        relevance = self.issue.relevance(self.site, horizon, rule).values
        shading = ocean.relevance_shading(relevance, self.predictand.signal_colours, less, more)
        if (forecast := self.periods[horizon].forecast).guided_by:
            amounts = Amounts.of_forecast(forecast, self.issue.home.settings.units)
            sea, models = (amounts.change(amounts.parts(forecast)[one]) for one in (OCEAN, GUIDANCE))
            words = f"This map: {sea}. {GUIDANCE.title} ({forecast.guided_by}): {models}"
            shading = replace(shading, marks=[*shading.marks, Mark("Σ", words)])
        title = f"The ocean behind the {self.predictand.name} outlook for {self.issue.period(horizon).name}"
        return maps.relevance(
            shading, self.issue.points([self.site]), f"{title}\n{self.issue.provenance}" if alone else ""
        )

    @cached_property
    def past(self) -> list[Past]:
        """The last observed months: an area's as the forecast saw them, and a town's at its station."""
        model = self.issue.model
        month = self.issue.revision.month
        predictand = self.predictand
        position = self.site.position
        months = np.arange(month - CHARTED_MONTHS + 1, month + 1)
        if MONTH not in model.windows:
            return []
        if station := self.site.station:
            periods = [Period(Month(one), 1) for one in months]
            centre, sd = (table[:, 0] for table in downscaling.climate_of([station], periods, predictand))
            observed = station_outcomes.load(self.issue.home, predictand).of(station, periods)
        elif self.issue.recent is not None and position is not None:
            climate = model.statistics.climates[MONTH.months]
            centre, sd = (
                table.values[months % 12, position] for table in (climate.normal, climate.normal_sd)
            )
            observed = self.issue.recent.at(months)[:, position]
        else:
            return []
        normal = Distribution.of(Normal(centre, sd), predictand)
        origin = 0 if predictand.is_total else centre
        rows = np.array([observed, normal.median, *map(normal.quantile, THIRDS)]) - origin
        past = [
            Past(Month(one), value, Usual(*usual))
            for one, (value, *usual) in zip(months, rows.T.tolist(), strict=True)
        ]
        return past if np.isfinite(observed).any() else []

    def chart(self, units: str) -> bytes:
        """Named seasons are charted only by a model that has no running ones."""
        running = [one for one in self.periods if not self.issue.window_of(one).is_named]
        forecasts = [self.periods[horizon].forecast for horizon in running or self.periods]
        return outlook_chart.draw(forecasts, self.past, Amounts.of(self.predictand, units))


def rows_at(issue: Issue, sites: Sequence[Site]) -> dict[tuple[str, Horizon], ForecastRow]:
    """A stored site's are from the database, which also has its actual temperature and what was observed."""
    revision = issue.revision
    cells = {site.name: site.cell for site in sites if issue.is_stored(site)}
    own = Filter(
        list(cells),
        revision.month,
        revision.month,
        revision=revision.number,
        predictand=revision.predictand,
        window=None,
    )
    rows = {
        (row.site, Horizon(row.window, row.lead)): (
            row if row.cell == cells[row.site] else row._replace(cell=cells[row.site])
        )
        for row in (queries.rows(issue.home.database, own) if cells else ())
    }
    rows |= issue.rows([site for site in sites if (site.name, issue.horizons[0]) not in rows])
    return {(site.name, horizon): rows[site.name, horizon] for horizon in issue.horizons for site in sites}


def of_sites(
    issue: Issue, sites: Sequence[Site], headline: Horizon | None = None, *, with_past: bool = True
) -> list[Outlook]:
    """Without `with_past`, the verified forecasts and last month's are left out."""
    revision = issue.revision
    headline = headline or issue.horizon()
    sites = list(map(issue.as_stored, sites))
    verified = SiteRecords(issue, sites if with_past else [], headline)
    rows = rows_at(issue, sites)

    def of_period(site: Site, horizon: Horizon) -> PeriodOutlook:
        row = rows[site.name, horizon]
        delay = Delay.of(row.observed_month, revision.month)
        record = track_record.held_out(issue.model, site, horizon, revision.month, delay, row.guided_by)
        forecast = row.as_forecast(has_skill=record.skilled)
        if revision.state == "withdrawn":  # it is no opportunity to anyone
            forecast = replace(forecast, opportunity=False)
        if revision.awaits_approval:
            forecast = replace(forecast, origin=replace(forecast.origin, awaits_approval=True))
        return PeriodOutlook(forecast, record)

    def outlook(site: Site) -> Outlook:
        periods = {horizon: of_period(site, horizon) for horizon in issue.horizons}
        return Outlook(issue, site, periods, periods[headline], verified, with_past)

    return [outlook(site) for site in sites]
