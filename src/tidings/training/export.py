"""A trained model to its folder, with the ONNX graph checked against the fitted network."""

import contextlib
import io
import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from tidings import files
from tidings.errors import ModelError
from tidings.forecast import anomalies, cf, statistics_file
from tidings.forecast.card import CARD, NETWORK, STATISTICS, Card
from tidings.forecast.model import Model, OnnxNetwork, Predictors
from tidings.forecast.predict import recent_predictors
from tidings.ingest.records import Observed, SstRecord
from tidings.training.cases import FittedNetwork

TOLERANCE = 1e-3
BATCH_MONTHS = 120


class _Module(torch.nn.Module):
    """A recipe's network, with its weights as named parameters."""

    def __init__(self, network: FittedNetwork) -> None:
        super().__init__()
        self._forward, self._names = network.recipe.module("network").forward, list(network.weights)
        for name, values in network.weights.items():
            self.register_parameter(name, torch.nn.Parameter(torch.tensor(values).float().contiguous()))

    def forward(self, anomaly: Any, month: Any, recent: Any, delay: Any) -> Any:
        return self._forward(
            {name: getattr(self, name) for name in self._names}, anomaly, month, recent, delay
        )


def _graph(network: FittedNetwork, example: Predictors) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    cases = torch.export.Dim("case")
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        program = torch.onnx.export(
            _Module(network).eval(),
            tuple(map(torch.from_numpy, example)),
            input_names=list(example._fields),
            output_names=["score", "land"][: len(network(example))],
            dynamic_shapes=({0: cases},) * len(example),
            optimize=False,  # folding would rename the weights that relevance reads
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter notes the source file of every node, which would put this machine's paths in the model.
    parts: list[Any] = [
        model,
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ]
    for part in parts:
        part.ClearField("metadata_props")
    return model.SerializeToString()


def save_model(model: Model, sst: SstRecord, observed: Observed, folder: Path) -> Card:
    """The folder appears whole, and only if the graph agrees with the fitted network on every
    training month.
    """
    assert isinstance(model.network, FittedNetwork)
    card, observed = model.card, observed.on(model.domain)

    def predictors(cases: slice) -> Predictors:
        maps = anomalies.predictor(model.statistics, anomalies.as_maps(sst.values[cases], sst.months[cases]))
        return Predictors.of(maps, recent_predictors(model, observed, sst.months[cases]))

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch) / "model"
        files.write(draft / NETWORK, _graph(model.network, predictors(slice(-3, None))))
        files.write(draft / STATISTICS, cf.encode(statistics_file.encode(model.statistics, model.domain)))
        exported = OnnxNetwork(draft / NETWORK)
        batches = (slice(start, start + BATCH_MONTHS) for start in range(0, sst.months.size, BATCH_MONTHS))
        for inputs in map(predictors, (slice(-1, None), *batches)):
            gap = abs(np.subtract(exported(inputs), model.network(inputs))).max()
            if not gap < TOLERANCE:
                raise ModelError(
                    f"The ONNX export differs from the fitted network by {gap:.2g}, so the model was not "
                    "saved."
                )
        card = card.model_copy(
            update={"checksums": {name: files.checksum(draft / name) for name in (NETWORK, STATISTICS)}}
        )
        files.write(draft / CARD, card.model_dump_json(indent=2) + "\n")
        draft.replace(folder)
    return card
