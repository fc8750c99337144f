from itertools import pairwise

import numpy as np
import pytest
import torch
from captum.attr import LRP, InputXGradient
from captum.attr._utils.lrp_rules import Alpha1_Beta0_Rule

from tests import world
from tests.models import shipped
from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON, Horizon
from tidings.forecast import relevance
from tidings.forecast.anomalies import as_maps
from tidings.forecast.lrp import Layer, propagate
from tidings.forecast.predict import predict
from tidings.forecast.recent import Delay
from tidings.geography.oceans import leading_regions


def network(seed, *, biased=True):
    random = np.random.default_rng(seed)
    sizes = [12, *random.integers(2, 8, seed % 3), 1]
    layers = [
        Layer(random.normal(size=shape), biased * random.normal(size=shape[1])) for shape in pairwise(sizes)
    ]
    return layers, random.normal(size=(9, 12))


def in_torch(layers):
    modules = []
    for weights, bias in layers:
        dense = torch.nn.Linear(*weights.shape, dtype=torch.float64)
        dense.weight.data, dense.bias.data = torch.tensor(weights.T), torch.tensor(bias)
        modules += [dense, torch.nn.ReLU()]
    return torch.nn.Sequential(*modules[:-1])


def literally(layers, x, kept):
    """R_i = Σ_j kept(z_ij) / (Σ_i kept(z_ij) + kept(b_j)) R_j, one term at a time, for a positive output."""
    activations = [x]
    for weights, bias in layers:
        activations.append(np.maximum(activations[-1] @ weights + bias, 0))
    upper = activations.pop()
    for (weights, bias), below in zip(layers[::-1], activations[::-1], strict=True):
        lower = np.zeros(len(below))
        for j in np.flatnonzero(upper):
            shares = [kept(below[i] * weights[i, j]) for i in range(len(below))]
            for i, share in enumerate(shares):
                lower[i] += share / (sum(shares) + kept(bias[j])) * upper[j]
        upper = lower
    return upper


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("rule", "kept"), [("z", lambda z: z), ("alpha1beta0", lambda z: max(z, 0))])
def test_rules_follow_their_equations_and_conserve(seed, rule, kept):
    layers, inputs = network(seed)
    found = propagate(layers, inputs, rule=rule)
    for x, mine, sign in zip(inputs, found.inputs, np.sign(found.output), strict=True):
        turned = [*layers[:-1], Layer(sign * layers[-1].weights, sign * layers[-1].bias)]
        np.testing.assert_allclose(mine, sign * literally(turned, x, kept), atol=1e-9)
    np.testing.assert_allclose(found.inputs.sum(1) + found.biases, found.output, atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("oracle", [LRP, InputXGradient])
def test_z_agrees_with_captum(seed, oracle):
    layers, inputs = network(seed)
    expected = oracle(in_torch(layers)).attribute(torch.tensor(inputs, requires_grad=True), target=0)
    np.testing.assert_allclose(propagate(layers, inputs).inputs, expected.detach(), atol=1e-5)


def test_alpha1beta0_agrees_with_captum_where_its_rule_applies():
    """Captum clips the weights, which is α1β0 only for inputs that are not negative."""
    layers, inputs = network(1, biased=False)
    model = in_torch(layers)
    for dense in model[::2]:
        dense.rule = Alpha1_Beta0_Rule()
    expected = LRP(model).attribute(torch.tensor(abs(inputs), requires_grad=True), target=0).detach().numpy()
    found = propagate(layers, abs(inputs), rule="alpha1beta0")
    warm = found.output > 0
    assert warm.any()
    np.testing.assert_allclose(found.inputs[warm], expected[warm], atol=1e-5)


@pytest.mark.parametrize("name", ["global", "seattle"])
@pytest.mark.parametrize("rule", ["z", "alpha1beta0"])
def test_a_shipped_models_map_adds_up_to_what_onnxruntime_forecast(name, rule):
    model, random = shipped(name), np.random.default_rng(0)
    for month in world.span("2021-01", "2021-06"):
        sst = world.sst_map(month)
        site, position = random.integers(len(model.sites)), random.integers(len(model.statistics.horizons))
        ocean = predict(model, as_maps(sst, np.array([month])), [()]).ocean[0, site, position]
        found = relevance.explain(
            model, sst, month, site, model.statistics.horizons[position], Delay.ABSENT, rule
        )
        assert float(found.sum()) + found.bias == pytest.approx(float(ocean), abs=1e-4)


def test_relevance_finds_a_planted_cause(own_model):
    from tidings.forecast.model import load_model

    month = Month.of(2015, 12)
    for site, sign in ((0, 1), (1, -1)):
        found = relevance.explain(
            load_model(own_model),
            world.sst_map(month, el_nino=2.5),
            month,
            site,
            Horizon(SEASON.months, 3),
            Delay.ABSENT,
            guided_by=None,
        )
        name, share = leading_regions(found.values)[0]
        assert "El Niño" in name and sign * share > 1
