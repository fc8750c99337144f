"""A model in memory, and its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import xarray as xr

from tidings.concepts.months import NAMES, Month
from tidings.concepts.periods import Horizon, Window
from tidings.concepts.predictors import Delay
from tidings.errors import InputError
from tidings.forecast import cf, statistics_file
from tidings.forecast.card import NETWORK, STATISTICS, Card, check_folder, how_to_add
from tidings.forecast.guidance import Given
from tidings.forecast.recent import Recent
from tidings.forecast.statistics import Climate, Statistics
from tidings.geography.domains import Domain

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


class Inputs(NamedTuple):
    """The named inputs of a network, one case a row. A network may leave some unread.

    `anomaly` is (case, cell), of the SST month. `month` is that calendar month, one-hot. `recent` is (case,
    site, feature), and runs to the SST month less the site's one-hot `delay`. The guidance is as in
    `guidance.Given`, with its set one-hot.
    """

    anomaly: np.ndarray
    month: np.ndarray
    recent: np.ndarray
    delay: np.ndarray
    guidance_local: np.ndarray | None = None
    guidance_modes: np.ndarray | None = None
    guidance_set: np.ndarray | None = None

    @classmethod
    def of(cls, maps: xr.DataArray, recent: Recent, view: int = 0) -> Inputs:
        """Land and gaps count as no anomaly."""
        return cls(
            np.nan_to_num(maps.values).astype(np.float32),
            np.eye(12, dtype=np.float32)[maps["time"].values % 12],
            np.ascontiguousarray(recent.features.values[view]),
            np.eye(len(Delay), dtype=np.float32)[recent.delay.values],
        )

    def with_guidance(self, given: Given, sets: int, view: int = 0) -> Inputs:
        one_hot = np.eye(sets, dtype=np.float32)[given.sets]
        return self._replace(
            guidance_local=given.local[view], guidance_modes=given.modes[view], guidance_set=one_hot
        )


class Network(Protocol):
    @property
    def weights(self) -> Mapping[str, np.ndarray]: ...

    def __call__(self, predictors: Inputs) -> Sequence[np.ndarray]:
        """The ocean's score as (case, site, horizon), and then any parts of the land and of guidance."""


@dataclass(frozen=True)
class Model:
    card: Card
    statistics: Statistics
    domain: Domain
    network: Network

    @property
    def sites(self) -> tuple[str, ...]:
        return self.domain.names

    @cached_property
    def windows(self) -> dict[Window, tuple[int, ...]]:
        """The leads of each window that it forecasts. The running ones come first."""
        by_length = groupby(self.statistics.horizons, lambda horizon: horizon.months)
        return self.card.windows or {
            Window(months): tuple(horizon.lead for horizon in horizons) for months, horizons in by_length
        }

    @property
    def main_window(self) -> Window:
        return next(iter(self.windows))

    @property
    def main_climate(self) -> tuple[int, Climate]:
        """With its periods' length: that of the running seasons, unless the model's record had none."""
        return next(iter(self.statistics.climates.items()))

    @cached_property
    def centres(self) -> dict[int, list[int]]:
        """The calendar months at the centre of its periods, by their length."""
        return {
            months: sorted({centre for own in self.windows if own.months == months for centre in own.centres})
            for months in dict.fromkeys(window.months for window in self.windows)
        }

    def leads(self, window: Window) -> tuple[int, ...]:
        """A named season of one or three months is also among the running ones."""
        return self.windows.get(window) or self.windows.get(Window(window.months), ())

    def horizons_from(self, sst_month: Month, window: Window | None = None) -> list[Horizon]:
        """What it forecasts from this month, in one window or in all."""
        windows = [window] if window else self.windows
        return list(dict.fromkeys(one for own in windows for one in own.horizons(self.leads(own), sst_month)))

    def require(self, window: Window, lead: int | None = None, sst_month: Month | None = None) -> None:
        """Refuse a window that the model does not forecast: at all, at this lead, or from this month."""
        if not (leads := self.leads(window)):
            advice = [how_to_add(self.card, f"--season {window.key}")] if window.is_named else []
            raise InputError(f"The model {self.card.id} does not forecast {window.name}.", *advice)
        if lead is not None and lead not in leads:
            raise InputError(f"This model has no lead {lead}: it has {', '.join(map(str, leads))}.")
        if sst_month is not None and not window.horizons([lead] if lead else leads, sst_month):
            usable = [NAMES[(window.centres[0] - one) % 12] for one in ([lead] if lead else leads[::-1])]
            raise InputError(
                f"{window.name} is forecast{f' at lead {lead}' if lead else ''} from the SST of "
                f"{', '.join(usable)}, and not from that of {sst_month.name}."
            )

    def position_of(self, horizon: Horizon) -> int:
        return self.statistics.horizons.index(horizon)

    @property
    def uses_recent(self) -> bool:
        return self.statistics.calibration.least_delay < Delay.ABSENT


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

    def __call__(self, predictors: Inputs) -> Sequence[np.ndarray]:
        inputs = {taken.name: getattr(predictors, taken.name) for taken in self._session.get_inputs()}
        return list(self._session.run(None, inputs))


def load_model(folder: Path) -> Model:
    card = check_folder(folder)
    statistics, domain = statistics_file.decode(cf.load(folder / STATISTICS), card)
    return Model(card, statistics, domain, OnnxNetwork(folder / NETWORK))
