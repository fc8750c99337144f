"""Tercile skill beside NOAA CPC's official outlooks, for its 102 divisions and the same days of issue."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Inputs, header, row
from benchmarks.networks import records
from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON
from tidings.concepts.predictands import RAINFALL, TEMPERATURE
from tidings.forecast.distribution import Normal
from tidings.forecast.seasonality import timeline
from tidings.ingest.records import Observed
from tidings.publish.words.numerals import estimate
from tidings.recipes import OUTLOOK
from tidings.skill.intervals import Estimate, block_bootstrap
from tidings.training import hindcast
from tidings.training.plans import Plan

LEADS = [3, 6]
FILES = {TEMPERATURE: "temperature.csv", RAINFALL: "rain.csv"}


def _climate_in_force(observed: Observed, cases: pd.DataFrame) -> Normal:
    """CPC's terciles are of the 30 years that end with `normal_end`, and all are scored against those."""
    months = (12 * cases["normal_end"] + cases["centre"] % 12).to_numpy()
    ends, which = np.unique(months, return_inverse=True)
    years = np.stack(
        [observed.periods(SEASON.months, timeline(ends - 12 * back)).values for back in range(30)]
    )
    mean, sd = np.nanmean(years, 0), np.nanstd(years, 0, ddof=1)
    return Normal(mean[which, cases["position"]], sd[which, cases["position"]])


def _yearly_scores(made: hindcast.Hindcast, observed: Observed, official: pd.DataFrame) -> pd.DataFrame:
    """The sum of each forecaster's ranked probability scores in each year, and the number of cases."""
    forecasts = made.forecasts.assign(
        outcome=observed.periods(
            SEASON.months, timeline(made.forecasts["time"].values) + made.forecasts["lead"]
        )
    )
    ours = forecasts.to_dataframe().reset_index().rename(columns={"site": "position"})
    ours["site"] = np.array(observed.sites)[ours["position"]]
    ours["sst_month"] = [str(Month(month)) for month in ours["time"]]
    cases = official.merge(ours, on=["site", "sst_month", "lead"]).dropna(subset="outcome")
    cases["centre"] = cases["time"] + cases["lead"]
    climate = _climate_in_force(observed, cases)
    lower, upper = climate.quantile(1 / 3), climate.quantile(2 / 3)
    baseline = cases["normal"] + cases["trend"]
    chances = {
        "Tidings": Normal(cases["mean"], cases["sd"]).terciles(climate)[::2],
        "trend": Normal(baseline, cases["trend_sd"]).terciles(climate)[::2],
        "CPC": (cases["p_below"], cases["p_above"]),
        "thirds": (1 / 3, 1 / 3),
    }
    scores = {
        name: (below - (cases["outcome"] < lower)) ** 2 + (above - (cases["outcome"] > upper)) ** 2
        for name, (below, above) in chances.items()
    }
    is_scored = ~np.broadcast_to(observed.predictand.is_dry(climate.mean, SEASON.months), len(cases))
    return pd.DataFrame(scores).assign(cases=1)[is_scored].groupby(cases["centre"] // 12).sum()


def _lead_over(yearly: pd.DataFrame, forecaster: str, rival: str) -> Estimate:
    """The difference in RPSS. Over equal thirds, that is the RPSS itself."""
    terms = np.column_stack([yearly[rival] - yearly[forecaster], yearly["thirds"]])
    return block_bootstrap(terms, lambda sums: sums[0] / sums[1])


def beside_cpc(inputs: Inputs) -> Iterator[str]:
    outlooks = pd.read_csv(inputs.data / "cpc/outlooks.csv.gz")
    yield header("RPSS", "Forecasts", "Tidings", "Its baseline alone", "CPC", "Tidings is ahead by")
    for predictand, name in FILES.items():
        sst, observed = records(inputs, inputs.data / "cpc" / name, predictand)
        plan = Plan(OUTLOOK, {SEASON: LEADS})
        (made,) = hindcast.as_if_live(sst, observed, Month.of(1995, 1), Month.of(2019, 12), plan)
        for lead in LEADS:
            official = outlooks[(outlooks["predictand"] == predictand.name) & (outlooks["lead"] == lead)]
            yearly = _yearly_scores(made, observed, official)
            yield row(
                f"{predictand.title}, lead {lead}",
                f"{yearly['cases'].sum():,}",
                *(estimate(_lead_over(yearly, name, "thirds")) for name in ("Tidings", "trend", "CPC")),
                estimate(_lead_over(yearly, "Tidings", "CPC")),
            )
