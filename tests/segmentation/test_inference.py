import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from kineme.segmentation import inference
from tests.segmentation import reference

seeds = st.integers(0, 2**32)
# Densities that differ by thousands make scaled probabilities underflow.
contrasts = st.sampled_from([1, 50, 3000])


def distributions(random, allowed):
    table = (random.random(np.shape(allowed)) + 0.01) * allowed
    return table / table.sum(axis=-1, keepdims=True)


def check(found, path, paths, scores):
    """Compare with all paths, and return the probability of each."""
    chances = softmax(scores)
    states = np.arange(found.posteriors.shape[1])
    assert found.log_likelihood == pytest.approx(logsumexp(scores))
    assert_allclose(
        found.posteriors, np.tensordot(chances, paths[..., None] == states, 1), atol=1e-9
    )
    assert scores[(paths == path).all(axis=1)] == pytest.approx(scores.max())
    return chances


@given(seeds, st.integers(1, 3), st.integers(1, 6), st.booleans(), contrasts)
def test_markov_inference_equals_enumeration(seed, states, rows, left_to_right, contrast):
    random = np.random.default_rng(seed)
    initial = distributions(random, (np.arange(states) == 0) | (random.random(states) < 0.5))
    transitions = distributions(
        random, np.tri(states).T if left_to_right else np.ones((states,) * 2)
    )
    densities = contrast * random.normal(size=(rows, states))
    paths, scores = reference.markov_paths(initial, transitions, densities)

    found = inference.markov_expectations(initial, transitions, densities, np.array([0, rows]))
    chances = check(found, inference.markov_path(initial, transitions, densities), paths, scores)
    moves = np.zeros((states, states))
    np.add.at(moves, (paths[:, :-1], paths[:, 1:]), chances[:, None])
    assert_allclose(found.transitions, moves, atol=1e-9)


@given(seeds, st.integers(2, 3), st.integers(1, 6), st.integers(1, 7), contrasts)
def test_semi_markov_inference_equals_enumeration(seed, states, rows, longest, contrast):
    random = np.random.default_rng(seed)
    model = (
        distributions(random, np.ones(states)),
        distributions(random, 1 - np.eye(states)),
        distributions(
            random, (random.random((states, longest)) < 0.7) | np.eye(longest)[-1].astype(bool)
        ),
    )
    densities = contrast * random.normal(size=(rows, states))
    paths, scores = reference.semi_markov_paths(*model, densities)

    found = inference.semi_markov_expectations(*model, densities, np.array([0, rows]))
    chances = check(found, inference.semi_markov_path(*model, densities), paths, scores)
    moves, lengths = np.zeros((states, states)), np.zeros((states, longest))
    for path, chance in zip(paths[chances > 0], chances[chances > 0], strict=True):
        *complete, (last, seen) = reference.stays_of(path)
        for state, length in complete:
            lengths[state, length - 1] += chance
        possible = model[2][last, seen - 1 :]
        lengths[last, seen - 1 :] += chance * possible / possible.sum()
        np.add.at(moves, (path[:-1], path[1:]), chance * (path[:-1] != path[1:]))
    assert_allclose(found.transitions, moves, atol=1e-9)
    assert_allclose(found.durations, lengths, atol=1e-9)


def test_rows_that_fit_a_state_very_badly_cost_no_precision_later():
    model = np.full(2, 0.5), 1 - np.eye(2), np.full((2, 20), 0.05)
    densities, bounds = np.random.default_rng(0).normal(size=(60, 2)), np.array([0, 60])
    found = []
    for misfit in (-1e3, -1e18):
        densities[:10, 1] = densities[10:20, 0] = misfit
        posteriors = inference.semi_markov_expectations(*model, densities, bounds).posteriors
        found.append(np.c_[posteriors, inference.semi_markov_path(*model, densities)])
    assert_allclose(*found, atol=1e-12)


def test_geometric_durations_give_the_markov_chain():
    random = np.random.default_rng(0)
    initial, leaving = np.full(3, 1 / 3), distributions(random, 1 - np.eye(3))
    densities, bounds = random.normal(size=(700, 3)), np.array([0, 300, 700])
    durations = np.tile(0.3 * 0.7 ** np.arange(150), (3, 1))
    transitions = 0.7 * np.eye(3) + 0.3 * leaving
    plain = inference.markov_expectations(initial, transitions, densities, bounds)
    timed = inference.semi_markov_expectations(initial, leaving, durations, densities, bounds)
    assert timed.log_likelihood == pytest.approx(plain.log_likelihood)
    assert_allclose(timed.posteriors, plain.posteriors, atol=1e-9)
    assert_allclose(
        inference.semi_markov_path(initial, leaving, durations, densities),
        inference.markov_path(initial, transitions, densities),
    )


@pytest.mark.parametrize("transitions", [np.full((2, 2), 0.5), np.array([[0.9, 0.1], [0, 1]])])
def test_a_long_sequence_stays_stable(transitions):
    rows = 100_000
    densities = np.full((rows, 2), -700.0)
    found = inference.markov_expectations(np.eye(2)[0], transitions, densities, np.array([0, rows]))
    assert found.log_likelihood == pytest.approx(-700.0 * rows)
    assert found.transitions.sum() == pytest.approx(rows - 1)
    assert_allclose(found.posteriors[-1], np.linalg.matrix_power(transitions, rows)[0], atol=1e-9)
