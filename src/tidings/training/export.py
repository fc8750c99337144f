"""A trained model to its folder, with the ONNX graph checked against torch."""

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
from tidings.errors import InputError, ModelError
from tidings.forecast import anomalies, cf
from tidings.forecast.card import CARD, NETWORK, STATISTICS, Card
from tidings.forecast.model import OnnxNetwork, network_inputs
from tidings.ingest.records import SstRecord
from tidings.training.fit import Trained

TOLERANCE = 1e-3


def check_destination(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Choose a new folder for the model, or remove that one.")


def _graph(module: torch.nn.Module, example: dict[str, np.ndarray]) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    cases = torch.export.Dim("case")
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        program = torch.onnx.export(
            module.eval(),
            tuple(map(torch.from_numpy, example.values())),
            input_names=list(example),
            output_names=["score"],
            dynamic_shapes=({0: cases}, {0: cases}),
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


def save_model(trained: Trained, card: Card, sst: SstRecord, folder: Path) -> Card:
    """The folder appears whole, and only if the graph agrees with torch on every training map."""
    statistics = trained.model.statistics.map(
        lambda v: v.astype(np.float32) if v.dtype.kind == "f" else v, keep_attrs=True
    )
    maps = anomalies.anomalies(statistics, sst.values, sst.months)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch) / "model"
        files.write(draft / NETWORK, _graph(trained.fit.module, network_inputs(maps[:3], sst.months[:3])))
        files.write(draft / STATISTICS, cf.encode(statistics))
        exported = OnnxNetwork(draft / NETWORK)
        for cases in (slice(-1, None), slice(None)):
            gap = abs(
                exported(maps[cases], sst.months[cases]) - trained.fit.network(maps[cases], sst.months[cases])
            ).max()
            if not gap < TOLERANCE:
                raise ModelError(
                    f"The ONNX export differs from torch by {gap:.2g}, so the model was not saved."
                )
        card = card.model_copy(
            update={"checksums": {name: files.checksum(draft / name) for name in (NETWORK, STATISTICS)}}
        )
        files.write(draft / CARD, card.model_dump_json(indent=2) + "\n")
        draft.replace(folder)
    return card
