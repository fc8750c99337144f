"""A model in memory, and its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import xarray as xr

from tidings.concepts.windows import WINDOWS, Horizon, Window
from tidings.errors import InputError
from tidings.forecast import cf, statistics_file
from tidings.forecast.card import NETWORK, STATISTICS, Card, check_folder
from tidings.forecast.recent import Delay, Recent
from tidings.geography.domains import Domain

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


class Predictors(NamedTuple):
    """The named inputs of a network, one case a row. A network may leave some unread.

    `anomaly` is (case, cell), of the SST month. `month` is that calendar month, one-hot. `recent` is (case,
    site, feature), and runs to the SST month less the site's one-hot `delay`.
    """

    anomaly: np.ndarray
    month: np.ndarray
    recent: np.ndarray
    delay: np.ndarray

    @classmethod
    def of(cls, maps: xr.DataArray, recent: Recent, view: int = 0) -> Predictors:
        """Land and gaps count as no anomaly."""
        return cls(
            np.nan_to_num(maps.values).astype(np.float32),
            np.eye(12, dtype=np.float32)[maps["time"].values % 12],
            np.ascontiguousarray(recent.features.values[view]),
            np.eye(len(Delay), dtype=np.float32)[recent.delay.values],
        )


class Network(Protocol):
    @property
    def weights(self) -> Mapping[str, np.ndarray]: ...

    def __call__(self, predictors: Predictors) -> Sequence[np.ndarray]:
        """The ocean's score as (case, site, horizon), and then the land's part if the network has one."""


@dataclass(frozen=True)
class Model:
    """docs/architecture.md lists the variables of `statistics`."""

    card: Card
    statistics: xr.Dataset
    domain: Domain
    network: Network

    @property
    def sites(self) -> tuple[str, ...]:
        return self.domain.names

    @cached_property
    def horizons(self) -> list[Horizon]:
        pairs = zip(
            *(self.statistics[f"horizon_{part}"].values.tolist() for part in ("window", "lead")), strict=True
        )
        return [Horizon(WINDOWS[months], lead) for months, lead in pairs]

    @property
    def windows(self) -> list[Window]:
        return list(dict.fromkeys(horizon.window for horizon in self.horizons))

    def leads(self, window: Window) -> list[int]:
        return [horizon.lead for horizon in self.horizons if horizon.window == window]

    def require(self, window: Window, lead: int | None = None) -> None:
        """Refuse a window, or a lead in it, that the model does not forecast."""
        if not (leads := self.leads(window)):
            raise InputError(f"The model {self.card.id} does not forecast {window.noun}s.")
        if lead is not None and lead not in leads:
            raise InputError(f"This model has no lead {lead}: it has {', '.join(map(str, leads))}.")

    def position_of(self, horizon: Horizon) -> int:
        self.require(*horizon)
        return self.horizons.index(horizon)

    @property
    def uses_recent(self) -> bool:
        return self.least_delay < Delay.ABSENT

    @cached_property
    def least_delay(self) -> Delay:
        return Delay(int(self.statistics["delay"][0]))

    def for_cases(self, table: xr.DataArray, time: xr.DataArray, delay: xr.DataArray) -> xr.DataArray:
        """The entries of a calibration table for these SST months, and for each site's (time, site) delay."""
        sites = xr.Variable("site", np.arange(len(self.sites)))
        chosen = {"delay": delay.variable - int(self.least_delay), "month": time.variable % 12, "site": sites}
        return xr.DataArray(table.variable.isel(chosen, missing_dims="ignore"))


class OnnxNetwork:
    """The exported graph. It is parsed when first used, since many pages need only the statistics."""

    def __init__(self, path: Path) -> None:
        self._graph = path.read_bytes()

    @cached_property
    def _session(self) -> InferenceSession:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.enable_cpu_mem_arena = False
        options.intra_op_num_threads = 1  # the products are small; a pool of spinning threads only costs
        return onnxruntime.InferenceSession(self._graph, options, providers=["CPUExecutionProvider"])

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        """By name. Relevance needs them, and onnxruntime does not show them."""
        import onnx

        tensors = onnx.load_from_string(self._graph).graph.initializer
        return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}

    def __call__(self, predictors: Predictors) -> Sequence[np.ndarray]:
        inputs = {taken.name: getattr(predictors, taken.name) for taken in self._session.get_inputs()}
        return list(self._session.run(None, inputs))


def load_model(folder: Path) -> Model:
    card = check_folder(folder)
    statistics, domain = statistics_file.decode(cf.load(folder / STATISTICS), card)
    return Model(card, statistics, domain, OnnxNetwork(folder / NETWORK))
