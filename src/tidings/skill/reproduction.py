"""The outcome of the paper's experiment, and its scores."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.skill.intervals import Estimate, block_bootstrap

PUBLISHED = {"train_accuracy": 0.65, "test_accuracy": 0.62, "top50_accuracy": 0.63, "top10_accuracy": 0.82}


class Trial(NamedTuple):
    """Scores as (seed, case): the sign is the forecast, and the size its confidence."""

    test: np.ndarray
    training: np.ndarray


class Example(NamedTuple):
    month: Month
    period: Period
    warm: bool
    relevance: np.ndarray


def most_confident(scores: np.ndarray, share: float) -> np.ndarray:
    """Each seed's most confident cases. Ties are all kept, so a constant forecast keeps every case."""
    count = max(int(share * scores.shape[1] + 1e-9), 1)
    return abs(scores) >= np.sort(abs(scores))[:, [-count]]


def accuracy(scores: np.ndarray, warm: np.ndarray, months: np.ndarray, share: float = 1.0) -> Estimate:
    """The median over seeds, with an interval from resampling years."""
    kept = most_confident(scores, share)
    by_year = (months // 12 == np.unique(months // 12)[:, None]).astype(float)
    sums = by_year @ np.vstack([kept & ((scores > 0) == warm), kept]).T

    def median(totals: np.ndarray) -> np.ndarray:
        hits, counts = np.split(totals, 2)
        with warnings.catch_warnings(action="ignore"):  # a resample can miss all of a seed's surest years
            return np.nanmedian(hits / counts, 0)

    return block_bootstrap(sums, median)


@dataclass(frozen=True)
class Reproduction:
    training_months: np.ndarray
    test_months: np.ndarray
    training_warm: np.ndarray
    test_warm: np.ndarray
    network: Trial
    baselines: dict[str, Trial]
    collapsed: int
    examples: list[Example]
    mean_relevance: np.ndarray
    data: str
    terms: str

    def test_accuracy(self, trial: Trial, share: float) -> Estimate:
        return accuracy(trial.test, self.test_warm, self.test_months, share)

    def scores(self, trial: Trial) -> dict[str, Estimate]:
        shares = {"test_accuracy": 1.0, "top50_accuracy": 0.5, "top10_accuracy": 0.1}
        training = {"train_accuracy": accuracy(trial.training, self.training_warm, self.training_months)}
        return training | {name: self.test_accuracy(trial, share) for name, share in shares.items()}

    def as_json(self) -> dict[str, Any]:
        def figures(trial: Trial) -> dict[str, Any]:
            scores = self.scores(trial)
            intervals = {name: [round(score.low, 4), round(score.high, 4)] for name, score in scores.items()}
            return {name: round(score.value, 4) for name, score in scores.items()} | {"intervals": intervals}

        by_seed = ((self.network.test > 0) == self.test_warm).mean(1)
        return figures(self.network) | {
            "seeds": len(by_seed),
            "collapsed": self.collapsed,
            "test_accuracy_by_seed": by_seed.round(4).tolist(),
            "training_cases": len(self.training_months),
            "test_cases": len(self.test_months),
            "paper": PUBLISHED,
            "baselines": {name: figures(trial) for name, trial in self.baselines.items()},
            "data": self.data,
        }
