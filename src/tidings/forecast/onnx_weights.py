"""The named weights inside an ONNX graph, which relevance needs and onnxruntime does not show."""

from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType

import numpy as np


@cache
def _schema() -> ModuleType:
    """onnx's protobuf classes alone. Importing the whole package would take a quarter of a monthly run."""
    package = find_spec("onnx")
    assert package
    spec = PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def read(graph: bytes) -> dict[str, np.ndarray]:
    """torch exports each weight as raw float32 values, which ONNX keeps in little-endian order."""
    return {
        tensor.name: np.frombuffer(tensor.raw_data, "<f4").reshape(tensor.dims)
        for tensor in _schema().ModelProto.FromString(graph).graph.initializer
        if tensor.data_type == tensor.FLOAT
    }
