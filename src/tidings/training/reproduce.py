"""The experiment of Barnes et al. 2020: train on 1950–2005, test on 2006–2019, over many seeds."""

import numpy as np
import torch

from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON, Horizon
from tidings.errors import InputError
from tidings.forecast import anomalies, lrp
from tidings.forecast.seasonality import timeline
from tidings.geography import grid
from tidings.ingest.records import Observed, SstRecord
from tidings.recipes import PAPER
from tidings.skill.reproduction import Example, Reproduction, Trial, most_confident
from tidings.training import coverage, paper, preparation
from tidings.training.plans import Plan

LAST_TRAINING_MONTH = Month.of(2005, 12)
LAST_TEST_MONTH = Month.of(2019, 12)
FEWEST_TEST_MONTHS = 36
HORIZON = Horizon(SEASON.months, 3)
RIDGE_PENALTIES = 10.0 ** np.arange(2, 6.1, 0.5)


def _ridge(maps: np.ndarray, targets: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Weights of a linear regression on the same maps, with the penalty chosen inside the training years."""
    kernel = maps.astype(float) @ maps.T

    def dual(rows: np.ndarray, penalty: float) -> np.ndarray:
        return np.linalg.solve(kernel[np.ix_(rows, rows)] + penalty * np.eye(len(rows)), targets[rows])

    def error(penalty: float) -> float:
        return sum(
            ((kernel[np.ix_(held, rows)] @ dual(rows, penalty) - targets[held]) ** 2).sum()
            for rows, held in folds
        )

    known = np.flatnonzero(np.isfinite(targets))
    return maps[known].T @ dual(known, min(RIDGE_PENALTIES, key=error))


def _relevance(network: paper.Networks, maps: np.ndarray, warm: np.ndarray) -> np.ndarray:
    """LRP-z of the output of the class that was forecast, as in the paper: positive supports the forecast."""
    *hidden, last = (lrp.Layer(w.numpy(), b.numpy()[0]) for w, b in zip(*network, strict=True))
    cool_map, warm_map = (
        lrp.propagate([*hidden, lrp.Layer(last.weights[:, [side]], last.bias[[side]])], maps).inputs
        for side in (0, 1)
    )
    return np.where(warm[:, None], warm_map, cool_map)


def reproduce(sst: SstRecord, observed: Observed, *, seeds: int) -> Reproduction:
    if len(observed.sites) > 1:
        raise InputError(
            f"The experiment is for one place, and {observed.title} has {len(observed.sites)} series."
        )
    months = sst.months[sst.months > LAST_TRAINING_MONTH]
    months = months[
        np.isfinite(observed.periods(SEASON.months, timeline(months + HORIZON.lead)).values[:, 0])
    ]
    if months.size < FEWEST_TEST_MONTHS or sst.months[0] > LAST_TRAINING_MONTH:
        raise InputError("The experiment needs SST and observations from before 2006 to at least 2009.")
    past = sst.until(LAST_TRAINING_MONTH)
    history = observed.until(LAST_TRAINING_MONTH)
    history, _ = coverage.usable_series(history, past.months, {SEASON.months: SEASON.centres})
    ocean, climates, cases, *_ = preparation.prepare(past, history, Plan(PAPER, {SEASON: [HORIZON.lead]}))
    maps = np.nan_to_num(cases.maps.values[0])
    targets = cases.target(HORIZON).values[:, 0]
    known = np.flatnonzero(np.isfinite(targets))

    def departure(centres: np.ndarray) -> np.ndarray:
        time = timeline(centres)
        return (observed.periods(SEASON.months, time) - climates[SEASON.months].baseline.at(time)).values[
            :, 0
        ]

    raw = anomalies.anomalies(
        ocean, anomalies.as_maps(sst.values[np.isin(sst.months, months)], months)
    ).values
    test_maps = np.nan_to_num(raw).astype(np.float32)
    warm = departure(months + HORIZON.lead) > 0
    inputs = torch.from_numpy(maps).float()
    basis = paper.span(inputs)
    trained = paper.train(
        inputs @ basis, torch.from_numpy(targets[:, None]), [known] * seeds, 0, cells=len(basis)
    )
    networks = trained.in_cells(basis).pick(slice(None), 0)
    training_scores = networks.scores(inputs[torch.from_numpy(known)])
    scores = networks.scores(torch.from_numpy(test_maps)).numpy()
    dead = paper.collapsed(training_scores).numpy()

    def as_map(values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(raw).all(0), np.nan, values).reshape(grid.SHAPE)

    best = most_confident(scores, 0.1) & ((scores > 0) == warm)
    relevance = [_relevance(networks.pick(seed), test_maps, scores[seed] > 0) for seed in range(seeds)]
    accuracy = ((scores > 0) == warm).mean(1)
    typical = int(np.argmin(abs(accuracy - np.median(accuracy)) + dead))
    right = (scores[typical] > 0) == warm
    examples = [int(np.argmax(side * scores[typical] * right)) for side in (1, -1)]
    linear = _ridge(maps, targets, cases.folds(5))
    persistence = np.nan_to_num(departure(months - 1)), np.nan_to_num(departure(past.months[known] - 1))
    return Reproduction(
        training_months=past.months[known],
        test_months=months,
        training_warm=targets[known] > 0,
        test_warm=warm,
        network=Trial(scores, training_scores.numpy()),
        baselines={
            "always_warm": Trial(np.ones((1, months.size)), np.ones((1, known.size))),
            "persistence": Trial(persistence[0][None], persistence[1][None]),
            "linear": Trial((test_maps @ linear)[None], (maps[known] @ linear)[None]),
        },
        collapsed=int(dead.sum()),
        examples=[
            Example(
                Month(months[case]),
                HORIZON.period(months[case]),
                bool(warm[case]),
                as_map(relevance[typical][case]),
            )
            for case in examples
        ],
        mean_relevance=as_map(
            np.concatenate([own[kept] for own, kept in zip(relevance, best, strict=True)]).mean(0)
        ),
        data=f"{sst.title}; {observed.title} ({observed.sites[0]})",
        terms=f"{sst.terms} {observed.terms}",
    )
