"""How the stored sites' earlier forecasts turned out, as far as that was known with a month's SST."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from tidings.concepts.periods import Horizon, Window
from tidings.forecast.site_forecast import Forecast
from tidings.forecast.sites import Site
from tidings.publish.issue import Issue
from tidings.skill.track_record import NONE, Tally
from tidings.store.database.queries import Filter
from tidings.store.database.track_records import TrackRecords

RECENT_OUTCOMES = 6


class SiteRecords:
    """With hundreds of sites the database counts for seconds, so it does that while the page is made."""

    def __init__(self, issue: Issue, sites: Sequence[Site], headline: Horizon) -> None:
        revision = issue.revision
        self._stations = {
            site.name: site.station.id if site.station else None for site in sites if issue.is_stored(site)
        }
        if not self._stations:
            return

        def records(window: Window) -> TrackRecords:
            where = Filter(
                list(self._stations),
                last=revision.month,
                model=revision.model if revision.trial else None,
                predictand=revision.predictand,
                window=window,
            )
            return TrackRecords(issue.home.database, where, revision.month)

        seasons = {issue.period(horizon).season for horizon in (headline, *issue.named_seasons)}
        like_the_headline = records(issue.window_of(headline))
        workers = ThreadPoolExecutor(2)
        self._by_kind = workers.submit(like_the_headline.tallies, "kind", "opportunity")
        self._by_season = {season: workers.submit(records(season).tallies) for season in seasons}
        self._newest = workers.submit(like_the_headline.newest, headline.lead, RECENT_OUTCOMES)
        workers.shutdown(wait=False)

    def outcomes(self, site: Site) -> list[Forecast]:
        """The newest forecasts that are like the headline, the newest first."""
        if site.name not in self._stations:
            return []
        return self._newest.result().get((site.name, self._stations[site.name]), [])

    def running(self, site: Site) -> dict[str, tuple[Tally, Tally]]:
        """In the headline's window, for each kind that has any: the flagged forecasts, and the unflagged."""
        if site.name not in self._stations:
            return {}
        tallies = self._by_kind.result()
        own = site.name, self._stations[site.name]
        pairs = {
            kind: (tallies.get((*own, kind, True), NONE), tallies.get((*own, kind, False), NONE))
            for kind in ("live", "backfill")
        }
        return {kind: pair for kind, pair in pairs.items() if pair != (NONE, NONE)}

    def in_season(self, site: Site, season: Window) -> Tally:
        """For the time of year of the headline, or of a named season."""
        if site.name not in self._stations or season not in self._by_season:
            return NONE
        return self._by_season[season].result().get((site.name, self._stations[site.name]), NONE)
