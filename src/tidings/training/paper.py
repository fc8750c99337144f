"""The recipe of Barnes et al. 2020, with many networks trained as one batched computation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import xarray as xr

from tidings.errors import ModelError
from tidings.forecast.seasonality import Trend, monthly_sds
from tidings.progress import progress
from tidings.training import baseline
from tidings.training.cases import Cases, Fit
from tidings.training.pooling import Pooling

HIDDEN = 8
BATCH = 32
MOMENTUM = 0.9
RATES = [0.01] * 50 + [0.005] * 250
L2 = (10.0, 0.01, 0.01)
FOLDS = 4
MAX_NETWORKS = 2000
# Up to this many networks are each tried from several seeds, in the whole span of the training maps. More
# are tried once, on the leading patterns: the L2 of 10 leaves little weight on the others.
FEW_NETWORKS = 8
TRIES = 4
LEADING_PATTERNS = 64
COLLAPSED_BELOW = 0.01
# Scores are scaled to this sd, a modest correlation, from which calibration then moves them.
SCORE_SD = 0.25


class Networks(NamedTuple):
    """Three layers of (…, input, output) weights and (…, 1, output) biases; the outputs are cool and warm."""

    weights: tuple[torch.Tensor, ...]
    biases: tuple[torch.Tensor, ...]

    def logits(self, inputs: torch.Tensor) -> torch.Tensor:
        """(case, input) to (…, case, 2)."""
        hidden = torch.einsum("ci,...io->...co", inputs, self.weights[0]) + self.biases[0]
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            hidden = hidden.relu() @ weights + bias
        return hidden

    def scores(self, inputs: torch.Tensor) -> torch.Tensor:
        logits = self.logits(inputs)
        return logits[..., 1] - logits[..., 0]

    def pick(self, *index: object) -> Networks:
        return Networks(*(tuple(part[index] for part in parts) for parts in self))  # type: ignore[index]

    def in_cells(self, basis: torch.Tensor) -> Networks:
        return Networks((basis @ self.weights[0], *self.weights[1:]), self.biases)


trend = baseline.paper_trend


def refine(plain: Trend, values: xr.DataArray, pooling: Pooling) -> tuple[Trend, xr.DataArray]:
    """The paper's baseline stays as it is, with the plain sd of each calendar month."""
    return plain, monthly_sds(values - plain.at(values["time"]))


def span(maps: torch.Tensor) -> torch.Tensor:
    """An orthonormal (cell, pattern) basis of the maps, leading patterns first.

    Descent never moves the first layer out of this span, and L2 erases within an epoch whatever starts
    outside it, so training in it is the same as training on the cells.
    """
    return torch.linalg.svd(maps, full_matrices=False)[2].T


def train(
    inputs: torch.Tensor,
    targets: torch.Tensor,
    rows: Sequence[np.ndarray],
    seed: int,
    *,
    cells: int,
    rates: Sequence[float] = RATES,
) -> Networks:
    """A (group, target) batch of networks. Group g learns from the cases `rows[g]`, in its own order.

    `targets` is (case, target), with NaN where unknown. Gradients are written out, because autograd's
    bookkeeping costs more than these small products do.
    """
    random = torch.Generator().manual_seed(seed)
    groups = len(rows)
    count = targets.shape[1]
    width = inputs.shape[1]

    def glorot(fan_in: int, outputs: int, kept: int) -> torch.Tensor:
        """With torch's smaller default start, L2 wins the first epochs and most networks collapse."""
        return (2 * torch.rand(groups * count, outputs, kept, generator=random) - 1) * (
            6 / (fan_in + outputs)
        ) ** 0.5

    weights = [glorot(cells, HIDDEN, width), glorot(HIDDEN, HIDDEN, HIDDEN), glorot(HIDDEN, 2, HIDDEN)]
    biases = [torch.zeros(*layer.shape[:2], 1) for layer in weights]
    decay: list[dict[str, Any]] = [
        {"params": [w], "weight_decay": 2 * l2} for w, l2 in zip(weights, L2, strict=True)
    ]
    descent = torch.optim.SGD([*decay, {"params": biases}], RATES[0], MOMENTUM, nesterov=True, fused=True)
    first = weights[0].view(groups, -1, width)
    known = targets.isfinite().float()
    warm = (targets > 0).float()
    sign = torch.tensor([[-1.0], [1.0]])
    used = min(map(len, rows))
    for rate in progress(rates, f"Training {groups * count} networks", len(rates)):
        for settings in descent.param_groups:
            settings["lr"] = rate
        order = torch.stack(
            [torch.from_numpy(own)[torch.randperm(len(own), generator=random)[:used]] for own in rows]
        )
        weighed, wanted = (
            values[order].transpose(1, 2).reshape(groups * count, 1, used) for values in (known, warm)
        )
        for batch, weight, goal in zip(
            *(part.split(BATCH, -1) for part in (order, weighed, wanted)), strict=True
        ):
            x = inputs.index_select(0, batch.flatten()).view(groups, -1, width)
            below = (first @ x.mT).view(groups * count, HIDDEN, -1).add_(biases[0]).relu_()
            above = torch.baddbmm(biases[1], weights[1], below).relu_()
            logits = torch.baddbmm(biases[2], weights[2], above)
            miss = (logits[:, 1:] - logits[:, :1]).sigmoid_().sub_(goal).mul_(weight)
            error = miss.div_(weight.sum(2, keepdim=True).clamp_(min=1)) * sign
            for depth, activation in ((2, above), (1, below)):
                weights[depth].grad = error @ activation.mT
                biases[depth].grad = error.sum(2, keepdim=True)
                error = (weights[depth].mT @ error).mul_(activation.sign())
            weights[0].grad = (error.view(groups, count * HIDDEN, -1) @ x).view_as(weights[0])
            biases[0].grad = error.sum(2, keepdim=True)
            descent.step()
    return Networks(
        *(tuple(p.mT.unflatten(0, (groups, count)).contiguous() for p in ps) for ps in (weights, biases))
    )


def collapsed(scores: torch.Tensor) -> torch.Tensor:
    """Whether each network's probability barely moves over the cases, which are the last axis."""
    return ~(scores.sigmoid().std(-1) >= COLLAPSED_BELOW)


def _best(tries: Networks, inputs: torch.Tensor, targets: torch.Tensor) -> tuple[Networks, torch.Tensor]:
    """For each target the living try with the least training loss, scaled; and whether all had collapsed."""
    scores = tries.scores(inputs)
    losses = torch.nn.functional.softplus(-scores * targets.T.sign()).nanmean(-1)
    index = (losses.masked_fill(collapsed(scores), torch.inf).argmin(0), torch.arange(targets.shape[1]))
    best = tries.pick(*index)
    scores = scores[index]
    dead = collapsed(scores)
    factor = torch.where(dead, 0, SCORE_SD / scores.std(-1))[:, None, None]
    bias = best.biases[2] - scores.mean(-1)[:, None, None] * torch.tensor([-0.5, 0.5])
    return Networks((*best.weights[:2], best.weights[2] * factor), (*best.biases[:2], bias * factor)), dead


def fit(cases: Cases, seed: int) -> Fit:
    """A collapsed network is not kept: its output is set to zero, which leaves the baseline."""
    stacked = np.stack([cases.target(horizon).values for horizon in cases.horizons], -1)
    shape = stacked.shape[1:]
    targets = torch.from_numpy(stacked).float().flatten(1)
    if targets.shape[1] > MAX_NETWORKS:
        raise ModelError(
            f"The paper's recipe would need {targets.shape[1]:,} networks, one for each site and lead, "
            "and the "
            f"limit is {MAX_NETWORKS:,}. Use fewer, or --recipe outlook."
        )
    maps, warming_removed = torch.from_numpy(cases.maps.values).float().nan_to_num()
    tries, patterns = (TRIES, None) if targets.shape[1] <= FEW_NETWORKS else (1, LEADING_PATTERNS)
    basis = span(maps)[:, :patterns]
    inputs = maps @ basis
    folds = cases.folds(FOLDS)
    known = np.concatenate([held for _, held in folds])
    trained = train(
        inputs, targets, [rows for rows, _ in folds for _ in range(tries)], seed, cells=len(basis)
    )
    held_out = torch.zeros(2, *targets.shape)
    for fold, (fitted, held) in enumerate(folds):
        best, _ = _best(
            trained.pick(slice(fold * tries, (fold + 1) * tries)), inputs[fitted], targets[fitted]
        )
        held_out[:, held] = torch.stack(
            [best.scores(view[held] @ basis).T for view in (maps, warming_removed)]
        )
    best, dead = _best(
        train(inputs, targets, [known] * tries, seed, cells=len(basis)), inputs[known], targets[known]
    )
    by_site = Networks(*(tuple(part.unflatten(0, shape) for part in parts) for parts in best.in_cells(basis)))
    architecture = f"4050 → {HIDDEN} ReLU → {HIDDEN} ReLU → 2, for each site and lead"
    weights = {
        f"{kind}{depth}": layer.contiguous().numpy()
        for kind, layers in zip(("weights", "bias"), by_site, strict=True)
        for depth, layer in enumerate(layers, 1)
    }
    scores = held_out.unflatten(2, shape).numpy()
    return Fit(weights, lambda horizon: scores[..., horizon], architecture, dead.view(shape).numpy())
