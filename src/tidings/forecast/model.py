"""A model in memory, and its folder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import xarray as xr

from tidings.forecast import cf
from tidings.forecast.card import NETWORK, STATISTICS, Card, check_folder

# From (case, cell) anomalies and their months to (case, site, lead) scores.
Network = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Model:
    """docs/architecture.md lists the variables of `statistics`."""

    card: Card
    statistics: xr.Dataset
    network: Network

    @cached_property
    def sites(self) -> list[str]:
        return self.statistics["site"].values.tolist()

    @cached_property
    def leads(self) -> list[int]:
        return self.statistics["lead"].values.tolist()


def network_inputs(maps: np.ndarray, months: np.ndarray) -> dict[str, np.ndarray]:
    """Land and gaps count as no anomaly; the calendar month is one-hot."""
    return {
        "anomaly": np.nan_to_num(maps).astype(np.float32),
        "month": np.eye(12, dtype=np.float32)[months % 12],
    }


class OnnxNetwork:
    """The exported graph. It is opened when first used, since many pages need only the statistics."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def _run(self) -> Callable[[dict[str, np.ndarray]], np.ndarray]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the products are small; a pool of spinning threads only costs
        session = onnxruntime.InferenceSession(self.path, options, providers=["CPUExecutionProvider"])
        names = [taken.name for taken in session.get_inputs()]
        return lambda inputs: session.run(None, {name: inputs[name] for name in names})[0]

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        import onnx

        return {
            held.name: onnx.numpy_helper.to_array(held) for held in onnx.load(self.path).graph.initializer
        }

    def __call__(self, maps: np.ndarray, months: np.ndarray) -> np.ndarray:
        return self._run(network_inputs(maps, months))


def load_model(folder: Path) -> Model:
    card = check_folder(folder)
    return Model(card, cf.load(folder / STATISTICS), OnnxNetwork(folder / NETWORK))
