import autograd
import autograd.numpy as anp
import numpy as np
import pytest

from kineme.stiffness import strnet
from kineme.stiffness.criticality import criticality

U = np.linspace(0, 1, 100)
FUNNEL = np.array([-1, 1])[:, None, None] * np.outer(1 - U, [1, 5])


def loss(weights, x, prior):
    """STR-Net as its equations read, for automatic differentiation."""
    embed, embed_bias, taps, taps_bias, attend, score, output, output_bias = weights
    e = anp.maximum(x @ embed + embed_bias, 0)
    e = anp.concatenate([e[:1], e[:1], e, e[-1:], e[-1:]])
    h = anp.maximum(sum(e[k : k + len(x)] @ taps[k] for k in range(5)) + taps_bias, 0)
    a = anp.exp(anp.tanh(h @ attend) @ score)
    features = anp.concatenate([h + a @ h / anp.sum(a), x], axis=1)
    r = 1 / (1 + anp.exp(-(features @ output + output_bias)))
    gap = anp.abs(r - prior)
    return anp.mean(anp.where(gap < 1, gap**2 / 2, gap - 0.5)) + anp.mean((r[1:] - r[:-1]) ** 2)


@pytest.mark.parametrize("width", [1, 3])
def test_gradients_agree_with_autograd(width):
    x = np.random.default_rng(width).uniform(size=(30, 3 * width))
    weights = strnet.Parameters(*(2 * each for each in strnet.initial(3 * width, width)))
    _, gradient = strnet.evaluate(weights, x, x[:, -width:])
    expected = autograd.grad(loss)(list(weights), x, x[:, -width:])
    for ours, theirs in zip(gradient, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9 * np.abs(theirs).max())


def test_the_prior_rises_with_stiffness_and_falls_with_variability():
    stiffness = 100 + np.outer(U**2, [50, 900])
    assert np.allclose(criticality(FUNNEL, stiffness, "bare"), (U**2 + U) / 2)
    assert np.allclose(criticality(FUNNEL, stiffness[:, :1], "bare"), (U**2 + U) / 2)
    assert np.allclose(criticality(FUNNEL, None, "bare"), (0.5 + U) / 2)


def test_rounding_error_is_not_mistaken_for_a_signal():
    same = np.tile(np.outer(U, [0.1, 0.7]), (7, 1, 1))
    assert (criticality(same, np.exp(np.log(300 + U[:, None])) - U[:, None], "bare") == 0.5).all()


@pytest.mark.parametrize("prior", ["network", "average"])
def test_refinement_keeps_the_trend_and_loses_the_noise(prior):
    stiffness = 500 + 100 * U[:, None] + np.random.default_rng(0).normal(0, 10, (100, 2))
    bare, refined = criticality(FUNNEL, stiffness, "bare"), criticality(FUNNEL, stiffness, prior)
    assert np.abs(refined - bare).mean() < 0.04
    assert np.diff(refined).std() < np.diff(bare).std() / 2
    assert np.array_equal(refined, criticality(FUNNEL, stiffness, prior))
