"""Everything that a bulletin or a web page says about one site in one month."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.predictands import Predictand
from tidings.concepts.windows import MONTH, Horizon, Window
from tidings.errors import TidingsError
from tidings.forecast import lrp
from tidings.forecast.distribution import THIRDS, Distribution, Normal
from tidings.forecast.site_forecast import Forecast
from tidings.forecast.sites import Site, covered
from tidings.publish.drawing import maps, ocean, outlook_chart
from tidings.publish.drawing.outlook_chart import Past
from tidings.publish.issue import Issue, delay_of
from tidings.publish.words.numerals import Amounts
from tidings.skill import track_record
from tidings.store import standing
from tidings.store.database import queries
from tidings.store.database.queries import Filter

RECENT_OUTCOMES, CHARTED_MONTHS = 6, 6


class Period(NamedTuple):
    """A forecast, last month's for the same period, and the model's track record for it."""

    forecast: Forecast
    before: Forecast | None
    record: track_record.HeldOut

    @property
    def horizon(self) -> Horizon:
        return Horizon(self.forecast.period, self.forecast.lead)


@dataclass(frozen=True)
class Outlook:
    """One site's forecasts for one predictand and SST month, with its verified past.

    `outcomes` and `running` are for the window of the `headline`.
    """

    issue: Issue
    site: Site
    periods: dict[Horizon, Period]
    headline: Period
    outcomes: list[Forecast]
    running: dict[str, tuple[track_record.Tally, track_record.Tally]]

    @property
    def predictand(self) -> Predictand:
        return self.issue.model.card.quantity

    @property
    def title(self) -> str:
        """'Rainfall', or 'Rainfall in Peru as a whole' if that is all that the model has for a town."""
        domain, position = self.issue.model.domain, self.site.position
        if self.site.place.point and domain.is_country[position]:
            return f"{self.predictand.title} in {domain.country_name(position)} as a whole"
        return self.predictand.title

    @property
    def by_window(self) -> dict[Window, list[Period]]:
        windows = dict.fromkeys(horizon.window for horizon in self.periods)
        return {
            window: [one for one in self.periods.values() if one.horizon.window == window]
            for window in windows
        }

    @cached_property
    def flagged(self) -> list[Period]:
        return [one for one in self.by_window[self.headline.horizon.window] if one.forecast.opportunity]

    @property
    def featured(self) -> Period:
        """The period whose relevance a bulletin maps: the headline, unless only others are flagged."""
        return self.headline if self.headline.forecast.opportunity or not self.flagged else self.flagged[0]

    def waters(self, period: Period) -> list[str]:
        relevance = self.issue.relevance(self.site, period.horizon).values
        return ocean.waters_behind(relevance, self.issue.sst_from_normal, self.issue.sst_as_seen)

    def relevance_map(self, horizon: Horizon, rule: lrp.Rule = "z", *, alone: bool = False) -> bytes:
        """The relevance map as PNG. With `alone`, its title and key are drawn in."""
        less, more = (f"Pushed {side}" for side in self.predictand.sides)
        relevance = self.issue.relevance(self.site, horizon, rule).values
        shading = ocean.relevance_shading(relevance, self.predictand.signal_colours, less, more)
        title = f"The ocean behind the {self.predictand.name} outlook for {self.issue.period(horizon)}"
        return maps.relevance(
            shading, self.issue.points([self.site]), f"{title}\n{self.issue.provenance}" if alone else ""
        )

    @cached_property
    def past(self) -> list[Past]:
        """The site's last observed months, as the forecast saw them."""
        model, month, predictand = self.issue.model, self.issue.revision.month, self.predictand
        if self.issue.recent is None or MONTH not in model.windows:
            return []
        months = np.arange(month - CHARTED_MONTHS + 1, month + 1)
        climate = model.statistics[["normal", "normal_sd"]].sel(window=MONTH.months)
        centre, sd = (table.values[months % 12, self.site.position] for table in climate.values())
        normal, origin = Distribution.of(Normal(centre, sd), predictand), 0 if predictand.is_total else centre
        observed = self.issue.recent.at(months)[:, self.site.position]
        rows = np.array([observed, *map(normal.quantile, THIRDS)]) - origin
        past = [Past(Month(one), *row) for one, row in zip(months, rows.T.tolist(), strict=True)]
        return past if np.isfinite(observed).any() else []

    def chart(self, units: str) -> bytes:
        forecasts = [period.forecast for period in self.periods.values()]
        return outlook_chart.draw(forecasts, self.past, Amounts.of(self.predictand, units))


def _last_months(issue: Issue, sites: Sequence[Site]) -> dict[tuple[str, Horizon], Forecast]:
    """What readers were shown a month ago. A trial is compared with its own model."""
    database, revision = issue.home.database, issue.revision
    month = revision.month.plus(-1)
    with suppress(TidingsError):  # last month may be absent or damaged, and this one does not wait for it
        stored = queries.of_month(database, month, predictand=revision.predictand)
        own = standing.for_readers([one for one in stored if one.model == revision.model and revision.trial])
        previous = Issue(
            issue.home, own[0] if own else queries.shown(database, month, predictand=revision.predictand)
        )
        return previous.forecasts(covered(previous.model, [site.place for site in sites]))
    return {}


def _stored_names(issue: Issue, sites: Sequence[Site]) -> list[str]:
    """Of the sites that have rows. A place that only borrows the name of a stored site has none."""
    stored = {place.name: place for place in queries.places(issue.home.database)}

    def is_stored(site: Site) -> bool:
        if (place := stored.get(site.name)) is None:
            return False
        return place == site.place or [one.position for one in covered(issue.model, [place])] == [
            site.position
        ]

    return [site.name for site in sites if is_stored(site)]


def forecasts_at(issue: Issue, sites: Sequence[Site]) -> dict[tuple[str, Horizon], Forecast]:
    """A stored site's are its rows, which also hold its actual temperature and what was observed."""
    revision, forecasts = issue.revision, issue.forecasts(sites)
    if names := _stored_names(issue, sites):
        own = Filter(
            names,
            revision.month,
            revision.month,
            revision=revision.number,
            predictand=revision.predictand,
            window=None,
        )
        for stored in queries.forecasts(issue.home.database, own):
            key = stored.site, Horizon(stored.period, stored.lead)
            forecasts[key] = stored._replace(cell=forecasts[key].cell)
    return forecasts


def of_sites(
    issue: Issue, sites: Sequence[Site], headline: Horizon | None = None, *, with_past: bool = True
) -> list[Outlook]:
    """The running record stops at the periods that had ended by the SST month, as it did on the day.

    Without `with_past` it is left out, and so are last month's forecasts.
    """
    database, revision, model = issue.home.database, issue.revision, issue.model
    month, headline = revision.month, headline or issue.horizon()
    forecasts, before = forecasts_at(issue, sites), _last_months(issue, sites) if with_past else {}
    if revision.state == "withdrawn":  # it is no opportunity to anyone, nor news since last month
        forecasts, before = {key: one._replace(opportunity=False) for key, one in forecasts.items()}, {}
    names = _stored_names(issue, sites) if with_past else []
    named = Filter(sites=names, predictand=revision.predictand, window=None, last=month)
    verified = defaultdict(list)
    scored = replace(named, window=headline.window.months, model=revision.model if revision.trial else None)
    last_centre = str(month.plus(-(headline.window.months // 2)))
    for forecast in queries.forecasts(database, queries.track_record(database, scored)) if names else ():
        if forecast.centre <= last_centre:
            verified[forecast.site].append(forecast)

    def outlook(site: Site) -> Outlook:
        periods = {
            horizon: Period(
                forecasts[site.name, horizon],
                before.get((site.name, horizon._replace(lead=horizon.lead + 1))),
                track_record.held_out(
                    model, site.position, horizon, month, delay_of(forecasts[site.name, horizon])
                ),
            )
            for horizon in model.horizons
        }
        outcomes = [one for one in verified[site.name] if one.lead == headline.lead][-RECENT_OUTCOMES:][::-1]
        return Outlook(
            issue,
            site,
            periods,
            periods[headline],
            outcomes,
            track_record.running_record(verified[site.name]),
        )

    return [outlook(site) for site in sites]
