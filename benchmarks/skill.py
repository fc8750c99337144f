"""Two questions of skill: how a model ages, and whether ReLU layers would earn their place."""

from collections.abc import Iterator
from unittest import mock

import numpy as np
import torch
import xarray as xr

from benchmarks.harness import Inputs, header, row
from benchmarks.networks import records
from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON, Horizon
from tidings.forecast import outlook_network, predict
from tidings.forecast.distribution import Normal
from tidings.publish.words.numerals import estimate
from tidings.recipes import OUTLOOK
from tidings.skill import seasonal
from tidings.skill.intervals import block_bootstrap
from tidings.training import calibration, hindcast, outlook, preparation, references
from tidings.training.plans import Plan

HORIZON = Horizon(SEASON.months, 3)
PLAN = Plan(OUTLOOK, {SEASON: [HORIZON.lead]})


def _unguarded(signal: xr.DataArray) -> xr.DataArray:
    return Normal(abs(signal.isel(view=0)), 1).above(0)


def ageing(inputs: Inputs) -> Iterator[str]:
    """Fits in 1990, 1995, 2000 and 2005, each used for 15 years; lead 3 on globe.csv."""
    sst, observed = records(inputs, inputs.globe)

    def cases() -> seasonal.Cases:
        runs = [
            hindcast.as_if_live(
                sst,
                observed,
                Month.of(year, 1),
                Month.of(year + 14, 12),
                PLAN,
                refit_years=15,
            )
            for year in (1990, 1995, 2000, 2005)
        ]
        return seasonal.joined([references.as_cases(run, observed) for run in runs])

    guarded = cases()
    with (
        mock.patch.object(predict, "guarded_confidence", _unguarded),
        mock.patch.object(calibration, "guarded_confidence", _unguarded),
    ):
        unguarded = cases()
    yield header(
        "Years after the fit",
        "Forecasts",
        "Gain",
        "Flagged",
        "Flags right",
        'Right if all had said "warmer"',
        "Calibration error",
        "Inside the 80% range",
    )
    for note, every in (("", guarded), (", without the warming guard", unguarded)):
        for age in (5, 10, 15):
            own = seasonal.select(every, (every["sst_month"] - every["refit"]) // 60 == age // 5 - 1)
            scores = seasonal.summary(own)
            forms = {
                "ocean_gain": ".3f",
                "flagged_share": ".0%",
                "flagged_hit_rate": ".0%",
                "always_warm_when_flagged": ".0%",
                "calibration_error": ".3f",
                "cover_80": ".0%",
            }
            figures = (estimate(scores[name], form) for name, form in forms.items())
            yield row(f"{age - 5} to {age}{note}", f"{len(own['sd']):,}", *figures)


def _relu_branch(features: torch.Tensor, missed: torch.Tensor, decay: float) -> torch.nn.Module:
    """A ReLU layer of 32 beside the linear network, trained on what that one misses."""
    torch.manual_seed(0)
    missed = missed - missed.mean(0)  # the baseline is not the branch's to refit
    hidden, last = torch.nn.Linear(features.shape[1], 32), torch.nn.Linear(32, missed.shape[1], bias=False)
    branch = torch.nn.Sequential(hidden, torch.nn.ReLU(), last)
    descent = torch.optim.Adam(branch.parameters(), 0.01)
    for _ in range(300):
        descent.zero_grad()
        penalty = hidden.weight.square().sum() + last.weight.square().sum() / missed.shape[1]
        ((branch(features) - missed).square().mean() + decay * penalty).backward()
        descent.step()
    return branch


def relu(inputs: Inputs) -> Iterator[str]:
    """Blocked cross-validation in 1950–1994, before any test year; lead 3 on globe.csv."""
    sst, observed = (record.until(Month.of(1994, 12)) for record in records(inputs, inputs.globe))
    cases = preparation.prepare(sst, observed, PLAN).cases
    targets, angle = cases.target(HORIZON).values, torch.tensor(cases.months * np.pi / 6).float()[:, None]
    maps = torch.tensor(np.nan_to_num(cases.maps.values[0])).float()
    decays = (0.003, 0.01, 0.03, 0.1)
    errors = np.zeros((1 + len(decays), len(maps)))
    for fitted, held in cases.folds(outlook.FOLDS):
        linear = outlook.fit(cases._replace(maps=cases.maps.isel(time=fitted)), 0).weights
        amplitudes = maps.numpy() @ linear["patterns"]
        seasonal_parts = outlook_network.seasonal_features(amplitudes, linear["harmonics"][cases.months % 12])
        missed = torch.tensor(
            np.nan_to_num(targets - seasonal_parts @ linear["core"] @ linear["loadings"])
        ).float()
        features = torch.hstack([torch.from_numpy(amplitudes), angle.cos() / 2, angle.sin() / 2])
        extras = [
            _relu_branch(features[fitted], missed[fitted], decay)(features[held]).detach() for decay in decays
        ]
        errors[:, held] = [(missed[held] - extra).square().sum(1).numpy() for extra in (0, *extras)]
    alone, *with_branch = errors.reshape(len(errors), -1, 12).sum(2)
    yield header(
        "L2 of the ReLU branch", f"Increase in held-out squared error, {np.isfinite(targets).sum():,} cases"
    )
    for decay, yearly in zip(decays, with_branch, strict=True):
        yield row(
            decay, estimate(block_bootstrap(np.c_[yearly, alone], lambda sums: sums[0] / sums[1] - 1), ".1%")
        )
