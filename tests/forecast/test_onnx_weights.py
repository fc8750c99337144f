import numpy as np
import onnx
import pytest

from tidings.forecast import card
from tidings.forecast.model import load_model


@pytest.mark.parametrize("name", card.SHIPPED)
def test_they_are_what_onnx_itself_reads(name):
    folder = card.model_folder(name)
    expected = {
        one.name: onnx.numpy_helper.to_array(one)
        for one in onnx.load(folder / card.NETWORK).graph.initializer
    }
    assert len(expected) >= 5
    np.testing.assert_equal(load_model(folder).network.weights, expected)
