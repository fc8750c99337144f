"""WeatherBench's network: five 5 × 5 convolutions, periodic in longitude. The only module here with torch."""

import copy
import itertools
import logging
from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from tidings.progress import progress
from tidings.weatherbench.examples import Examples, Model

log = logging.getLogger(__name__)
CHANNELS = (1, 64, 64, 64, 64, 1)
KERNEL = 5
LEARNING_RATE = 1e-4
BATCH = 128
PATIENCE = 3
MIN_BATCHES = 64  # a short record gets smaller batches, or an epoch would be a handful of steps
RUN = 64  # consecutive pairs read together
RUNS_SHUFFLED = 64  # runs, from anywhere in the record, whose pairs are mixed into batches


class Network(torch.nn.Module):
    """Takes and gives (time, lat, lon). Latitude is padded with zeros, and so is a region's longitude."""

    def __init__(self, lon: np.ndarray, seed: int = 0) -> None:
        super().__init__()
        gaps = np.diff(lon, prepend=lon[-1] - 360)
        self.periodic = bool(lon.size > 1 and gaps.max() < 1.5 * gaps.min())
        self.west = 0 if self.periodic else int(gaps.argmax())  # a region may lie across 0°
        padding = (KERNEL // 2, 0 if self.periodic else KERNEL // 2)
        layers = [torch.nn.Conv2d(*sizes, KERNEL, padding=padding) for sizes in itertools.pairwise(CHANNELS)]
        generator = torch.Generator().manual_seed(seed)
        for layer in layers:
            torch.nn.init.xavier_uniform_(layer.weight, generator=generator)
            layer.bias = torch.nn.Parameter(torch.zeros(layer.out_channels))
        self.layers = torch.nn.ModuleList(layers)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        x = maps.roll(-self.west, -1)[:, None]
        for layer in self.layers:
            if self.periodic:
                x = torch.cat([x[..., -(KERNEL // 2) :], x, x[..., : KERNEL // 2]], -1)
            x = layer(x) if layer is self.layers[-1] else functional.elu(layer(x))
        return x[:, 0].roll(self.west, -1)


def fit(examples: Examples, lead: int, name: str, epochs: int) -> Model:
    """Train with Adam on the mean squared error, and keep the epoch that did best on the held-out pairs."""
    network = Network(examples.series.grid.lon)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    # WeatherBench subtracts one mean for the whole map. The mean field that is left tells a convolution
    # where on Earth it is.
    mean = examples.climate.mean
    relief = torch.tensor(np.nan_to_num((mean - np.nanmean(mean)) / examples.scale), dtype=torch.float32)
    known = torch.tensor(examples.known)

    def forward(maps: np.ndarray) -> torch.Tensor:
        return (network(torch.from_numpy(maps) + relief) - relief) * known

    def errors(inputs: np.ndarray, targets: np.ndarray) -> torch.Tensor:
        observed = torch.from_numpy(targets)
        return (forward(inputs) - observed)[observed.isfinite()]

    early, late = examples.split(lead)
    size = int(np.clip(early.size // MIN_BATCHES, 1, BATCH))
    random = np.random.default_rng(0)
    best = np.inf
    best_epoch = 0
    best_weights = network.state_dict()
    for epoch in range(1, epochs + 1):
        batches = _batches(examples, early, lead, size, random)
        for batch in progress(batches, f"{name}, epoch {epoch}", -(-early.size // size)):
            optimiser.zero_grad()
            errors(*batch).square().mean().backward()
            optimiser.step()
        with torch.no_grad():
            held_out = _batches(examples, late, lead, size, random)
            loss = sum(float(errors(*batch).square().sum()) for batch in held_out)
        if loss < best:
            best = loss
            best_epoch = epoch
            best_weights = copy.deepcopy(network.state_dict())
        if epoch - best_epoch >= PATIENCE:
            break
    network.load_state_dict(best_weights)
    log.info("%s: batches of %d, epoch %d of %d kept", name, size, best_epoch, epoch)

    @torch.no_grad()
    def model(maps: np.ndarray) -> np.ndarray:
        return np.concatenate([forward(maps[at : at + size]).numpy() for at in range(0, len(maps), size)])

    return model


def _batches(
    examples: Examples, starts: np.ndarray, lead: int, size: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Every pair once, in random order, with no more than RUN × RUNS_SHUFFLED of them in memory."""
    firsts = random.permutation(np.arange(0, starts.size, RUN))
    for group in np.array_split(firsts, -(-firsts.size // RUNS_SHUFFLED)):
        chosen = np.concatenate([starts[first : first + RUN] for first in np.sort(group)])
        inputs, targets = examples.pairs(chosen, lead)
        order = random.permutation(len(inputs))
        for at in range(0, order.size, size):
            yield inputs[order[at : at + size]], targets[order[at : at + size]]
