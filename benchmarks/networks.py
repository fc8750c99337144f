"""Training, relevance and scoring, each beside its peer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from captum.attr import LRP

from benchmarks import field_scores
from benchmarks.harness import Inputs, Target, seconds
from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON, Horizon
from tidings.concepts.predictands import TEMPERATURE, Predictand
from tidings.forecast import lrp
from tidings.ingest.readings import Request
from tidings.ingest.records import Observed, SstRecord
from tidings.recipes import PAPER
from tidings.service import sources
from tidings.store.home import Home
from tidings.training import paper, preparation
from tidings.training.plans import Plan

SEEDS = 20


def records(
    inputs: Inputs, observed: Path, predictand: Predictand = TEMPERATURE
) -> tuple[SstRecord, Observed]:
    home = Home(inputs.scratch / "reader")
    source = sources.ObservedSource(home, str(observed), units.named(predictand.units))
    return sources.sst_record(home, str(inputs.spliced), sources.FIRST_TRAINING_MONTH), source.read(
        Request(sources.FIRST_TRAINING_MONTH, predictand)
    )


def _plain_loop(maps: torch.Tensor, warm: torch.Tensor, seed: int) -> torch.nn.Sequential:
    torch.manual_seed(seed)
    dense = [torch.nn.Linear(*shape) for shape in ((maps.shape[1], 8), (8, 8), (8, 2))]
    for layer in dense:
        torch.nn.init.xavier_uniform_(layer.weight)
        torch.nn.init.zeros_(layer.bias)
    network = torch.nn.Sequential(dense[0], torch.nn.ReLU(), dense[1], torch.nn.ReLU(), dense[2])
    descent = torch.optim.SGD(network.parameters(), paper.RATES[0], paper.MOMENTUM, nesterov=True)
    for rate in paper.RATES:
        descent.param_groups[0]["lr"] = rate
        for batch in torch.randperm(len(maps)).split(paper.BATCH):
            descent.zero_grad()
            penalty = sum(l2 * layer.weight.square().sum() for l2, layer in zip(paper.L2, dense, strict=True))
            (torch.nn.functional.cross_entropy(network(maps[batch]), warm[batch]) + penalty).backward()
            descent.step()
    return network


def papers_network(inputs: Inputs) -> Iterator[Target]:
    sst, observed = records(inputs, inputs.pnw)
    horizon = Horizon(SEASON.months, 3)
    cases = preparation.prepare(sst.until(Month.of(2019, 12)), observed, Plan(PAPER, {SEASON: [3]})).cases
    target = cases.target(horizon).values
    known = np.isfinite(target[:, 0])
    maps, targets = (
        torch.tensor(np.nan_to_num(values[known])).float() for values in (cases.maps.values[0], target)
    )
    split, warm = 668, targets[:, 0] > 0
    trained: dict[str, object] = {}
    plain: list[torch.nn.Sequential] = []

    def batched() -> None:
        basis = paper.span(maps[:split])
        networks = paper.train(
            maps[:split] @ basis, targets[:split], [np.arange(split)] * SEEDS, 0, cells=len(basis)
        )
        trained["scores"] = networks.in_cells(basis).scores(maps[split:])[:, 0]

    def one_by_one() -> None:
        plain.extend(_plain_loop(maps[:split], warm[:split].long(), seed) for seed in range(SEEDS))

    ours, theirs = seconds(batched, 3), seconds(one_by_one)
    calls = [trained["scores"] > 0, torch.stack([network(maps[split:]).argmax(1) > 0 for network in plain])]
    accuracy = [float((own == warm[split:]).float().mean(1).median()) for own in calls]
    measured = (
        f"{ours:.3g} s; plain {theirs:.3g} s. Held-out accuracy {accuracy[0]:.3f}; plain {accuracy[1]:.3f}"
    )
    yield Target("A plain PyTorch loop over ours, 20 seeds", measured, theirs / ours, at_least=10)

    network, batch = plain[0], maps[torch.arange(1000) % len(maps)]
    layers = [
        lrp.Layer(dense.weight.detach().numpy().T, dense.bias.detach().numpy()) for dense in network[::2]
    ]
    layers[-1] = lrp.Layer(layers[-1].weights[:, 1:], layers[-1].bias[1:])

    def with_captum() -> np.ndarray:
        return LRP(network).attribute(batch.detach().requires_grad_(), target=1).detach().numpy()

    def with_ours() -> np.ndarray:
        return lrp.propagate(layers, batch.numpy()).inputs

    np.testing.assert_allclose(with_ours(), with_captum(), atol=1e-6, rtol=1e-3)
    ours, theirs = seconds(with_ours, 21), seconds(with_captum, 21)
    yield Target(
        "captum over our LRP, 1,000 maps, same values",
        f"{1e3 * ours:.3g} ms; captum {1e3 * theirs:.3g} ms",
        theirs / ours,
        at_least=3,
    )


def field_scoring(_: Inputs) -> Iterator[Target]:
    for case, ours, theirs in field_scores.measure():
        yield Target(
            f"xskillscore over our scores: {case.lower()}",
            f"{ours:.2g} s; xskillscore {theirs:.2g} s",
            theirs / ours,
            at_least=10,
        )
