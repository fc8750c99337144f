"""Everything that a bulletin or a web page says about one site in one month."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from tidings.errors import TidingsError
from tidings.forecast import lrp
from tidings.forecast.record import Forecast
from tidings.forecast.sites import Site, covered
from tidings.geography.oceans import leading_regions
from tidings.publish import maps
from tidings.publish.issue import Issue, delay_of
from tidings.skill import track_record
from tidings.store import queries, standing
from tidings.store.queries import Filter
from tidings.windows import Horizon, Window

RECENT_OUTCOMES = 3


class Period(NamedTuple):
    """A forecast, last month's for the same period, and the model's track record for it."""

    forecast: Forecast
    before: Forecast | None
    record: track_record.HeldOut

    @property
    def horizon(self) -> Horizon:
        return Horizon(self.forecast.period, self.forecast.lead)


class Explanation(NamedTuple):
    png: bytes
    regions: list[tuple[str, float]]


@dataclass(frozen=True)
class Outlook:
    """`outcomes` and `running` are for the window of the `headline`."""

    site: Site
    periods: dict[Horizon, Period]
    headline: Period
    outcomes: list[Forecast]
    running: dict[str, tuple[track_record.Tally, track_record.Tally]]

    @property
    def by_window(self) -> dict[Window, list[Period]]:
        windows = dict.fromkeys(horizon.window for horizon in self.periods)
        return {
            window: [one for one in self.periods.values() if one.horizon.window == window]
            for window in windows
        }

    @property
    def flagged(self) -> list[Period]:
        return [one for one in self.by_window[self.headline.horizon.window] if one.forecast.opportunity]

    @property
    def explained(self) -> Period:
        """The period whose relevance a bulletin maps: the headline, unless only others are flagged."""
        return self.headline if self.headline.forecast.opportunity or not self.flagged else self.flagged[0]


def explanation(issue: Issue, site: Site, horizon: Horizon, rule: lrp.Rule = "z") -> Explanation:
    values = issue.relevance(site, horizon, rule).values
    return Explanation(maps.relevance(values, issue.points([site])), leading_regions(values))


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


def of_sites(issue: Issue, sites: Sequence[Site], headline: Horizon | None = None) -> list[Outlook]:
    """The running record stops at the periods that had ended by the SST month, as it did on the day."""
    database, revision, model = issue.home.database, issue.revision, issue.model
    month, headline = revision.month, headline or issue.horizon()
    forecasts, before = issue.forecasts(sites), _last_months(issue, sites)
    named = Filter(
        sites=[site.name for site in sites], predictand=revision.predictand, window=None, last=month
    )
    for stored in queries.forecasts(database, replace(named, first=month, revision=revision.number)):
        key = stored.site, Horizon(stored.period, stored.lead)
        forecasts[key] = stored._replace(cell=forecasts[key].cell)
    verified = defaultdict(list)
    scored = replace(named, window=headline.window.months, model=revision.model if revision.trial else None)
    last_centre = str(month.plus(-(headline.window.months // 2)))
    for forecast in queries.forecasts(database, queries.track_record(database, scored)):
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
            site, periods, periods[headline], outcomes, track_record.running_record(verified[site.name])
        )

    return [outlook(site) for site in sites]
