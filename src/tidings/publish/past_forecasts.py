"""The verified forecasts of a place that is not a named site, read from the forecast files."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import groupby, islice

import numpy as np

from tidings.concepts.periods import Horizon
from tidings.errors import TidingsError
from tidings.forecast.site_forecast import Forecast
from tidings.forecast.sites import Site, covered
from tidings.geography.places import Place
from tidings.publish.issue import Issue
from tidings.store import standing
from tidings.store.database import queries
from tidings.store.files import models, outcomes, station_outcomes

# Each takes a file to read, so the search for verified forecasts goes no further back than this.
MONTHS_SEARCHED = 36


def verified(issue: Issue, place: Place, horizon: Horizon, count: int) -> list[Forecast]:
    """Up to `count` forecasts of record whose periods had ended by the issue's SST month, newest first."""
    home = issue.home
    shown = issue.revision
    last = shown.month.plus(shown.month - issue.period(horizon).last)
    window = issue.window_of(horizon)
    stored = queries.revisions(home.database, last.plus(-MONTHS_SEARCHED), last, predictand=shown.predictand)
    stored = [one for one in stored if window.includes(horizon.period(one.month))]
    own = [one for one in stored if (one.model == shown.model if shown.trial else one.state == "issued")]
    of_record = (
        standing.for_queries(list(group), of_record=True)[:1]
        for _, group in groupby(own[::-1], lambda one: one.month)
    )
    observed_by = cache(
        lambda model_id: outcomes.load(home, models.with_id(home, model_id), horizon.months)[0]
    )

    measured = station_outcomes.load(home, issue.model.card.quantity)

    def outcome(earlier: Issue, site: Site) -> float:
        period = earlier.period(horizon)
        if site.station:
            return float(measured.of(site.station, [period])[0])
        return float(observed_by(earlier.revision.model).sel(time=period.centre).values[site.position])

    def with_outcome(revision: standing.Revision) -> Forecast | None:
        with suppress(TidingsError, KeyError):  # not yet verified, or a file is lost
            earlier = Issue(home, revision)
            for site in covered(earlier.model, [place]):
                # Whether there is an outcome is known before the forecast's file is read.
                if np.isfinite(value := outcome(earlier, site)):
                    forecast = earlier.forecasts([site])[site.name, horizon]
                    level = forecast.actual(0) if site.station else 0
                    if forecast.has_signal and not forecast.dry_season:
                        return replace(forecast, observed=value - level)
        return None

    found = (with_outcome(one) for first in of_record for one in first if not one.in_training)
    return list(islice(filter(None, found), count))
