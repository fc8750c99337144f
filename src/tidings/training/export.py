"""A trained model to its folder, with the ONNX graph checked against the fitted network."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import xarray as xr

from tidings import files
from tidings.errors import ModelError
from tidings.forecast import anomalies, cf, statistics_file
from tidings.forecast.card import CARD, NETWORK, SKILL, STATISTICS, Card
from tidings.forecast.model import Inputs, Model, OnnxNetwork
from tidings.forecast.predict import recent_predictors
from tidings.ingest.guidance import Guidance
from tidings.ingest.records import Observed, SstRecord
from tidings.skill import skill_file
from tidings.training.cases import FittedNetwork

TOLERANCE = 1e-3
BATCH_MONTHS = 36
GUIDED_BATCH_MONTHS = 12
_VERSIONS = '<ir_version: 10, opset_import: ["" : 21], producer_name: "Tidings">'


def onnx_graph(network: FittedNetwork) -> bytes:
    """The recipe's graph. Its weights keep their names, by which relevance finds them."""
    module = network.recipe.module("network")
    model = onnx.parser.parse_model(
        _VERSIONS + (module.GUIDED_GRAPH if "guidance_weights" in network.weights else module.GRAPH)
    )
    for name, values in network.weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
    return model.SerializeToString()


def save_model(
    model: Model,
    sst: SstRecord,
    observed: Observed,
    guidance: Sequence[Guidance],
    folder: Path,
    skill: xr.Dataset | None,
) -> Card:
    """The folder appears whole, and only if the graph agrees with the fitted network on every
    training month.
    """
    assert isinstance(model.network, FittedNetwork)
    card = model.card
    observed = observed.on(model.domain)

    def predictors(cases: slice) -> Inputs:
        maps = anomalies.predictor(
            model.statistics.ocean, anomalies.as_maps(sst.values[cases], sst.months[cases])
        )
        months = sst.months[cases]
        inputs = Inputs.of(maps, recent_predictors(model, observed, months))
        if guided := model.statistics.guided:
            return inputs.with_guidance(
                guided.given(guided.checked(guidance, months), months), len(guided.sets)
            )
        return inputs

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch) / "model"
        files.write(draft / NETWORK, onnx_graph(model.network))
        files.write(draft / STATISTICS, cf.encode(statistics_file.encode(model.statistics, model.domain)))
        exported = OnnxNetwork(draft / NETWORK)
        size = GUIDED_BATCH_MONTHS if guidance else BATCH_MONTHS
        batches = (slice(start, start + size) for start in range(0, sst.months.size, size))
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
        if skill is not None:
            files.write(draft / SKILL, skill_file.encode(skill))
        files.write(draft / CARD, card.model_dump_json(indent=2) + "\n")
        draft.replace(folder)
    return card
