from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from kineme import HMM, HSMM, KinemeError
from kineme.core import archive
from kineme.segmentation import AutoregressiveEmissions, DiagonalEmissions, FullEmissions
from tests.segmentation.reference import stays_of

MEANS = np.array([[0.0, 0.0], [5.0, 0.0], [0.0, 5.0]])
COVARIANCES = np.array([[[1, 0.6], [0.6, 1]], [[0.5, 0], [0, 2]], [[1, -0.7], [-0.7, 1]]])
DYNAMICS = np.array([[[0.9, 0], [0, 0.9]], [[0, -0.9], [0.9, 0]], [[-0.9, 0], [0, -0.5]]])
EMISSIONS = {
    "diagonal": DiagonalEmissions(MEANS, np.array([[1, 1], [0.5, 2], [1, 0.3]])),
    "full": FullEmissions(MEANS, COVARIANCES),
    "autoregressive": AutoregressiveEmissions(np.ones(2), DYNAMICS, MEANS / 10, COVARIANCES),
}
UNIFORM, LEAVING = np.full(3, 1 / 3), (1 - np.eye(3)) / 2

every_chain = pytest.mark.parametrize("chain", [HMM, HSMM])
every_covariance = pytest.mark.parametrize("covariance", EMISSIONS)


def simulate(covariance="diagonal", lengths=(500, 700, 300)):
    """Return sequences and their states, which last 30 to 49 rows."""
    durations = np.tile((np.arange(49) >= 29) / 20, (3, 1))
    truth = HSMM(UNIFORM, LEAVING, EMISSIONS[covariance], durations)
    return zip(*(truth.sample(length, seed) for seed, length in enumerate(lengths)), strict=True)


def two_regimes():
    return np.repeat([0.0, 5.0], 100)[:, None] + np.random.default_rng(0).normal(size=(200, 2))


def never_falls(history):
    return np.isfinite(history).all() and np.diff(history).min() > -1e-6


@every_covariance
def test_densities_equal_scipy(covariance):
    emissions, rows = EMISSIONS[covariance], np.random.default_rng(0).normal(size=(37, 2))
    found = emissions.log_densities(rows, np.array([0, 37]))
    for state in range(3):
        if covariance == "autoregressive":
            means = 1 + (rows[:-1] - 1) @ DYNAMICS[state].T + MEANS[state] / 10
        else:
            means = MEANS[state]
        spread = emissions.variances[state] if covariance == "diagonal" else COVARIANCES[state]
        assert_allclose(
            found[1:, state], multivariate_normal([0, 0], spread).logpdf(rows[1:] - means)
        )


@every_chain
@every_covariance
def test_fitting_recovers_the_states_that_were_sampled(chain, covariance):
    sequences, states = simulate(covariance)
    model = chain.fit(sequences, 3, covariance)
    found = np.concatenate([model.decode(sequence) for sequence in sequences])
    confusion = np.zeros((3, 3))
    np.add.at(confusion, (np.concatenate(states), found), 1)
    assert confusion.max(axis=1).sum() > 0.97 * len(found)
    assert never_falls(model.history)
    assert model.unused == ()


@every_chain
@every_covariance
def test_labels_give_the_states_their_numbers_and_parameters(chain, covariance):
    sequences, states = simulate(covariance, lengths=(3000, 2000))
    partial = [states[0], np.full(2000, -1)]
    model = chain.fit(sequences, 3, covariance, labels=partial, iterations=3)
    assert np.mean(model.decode(sequences[1]) == states[1]) > 0.97
    for name in {"means", "variances", "covariances", "dynamics"} & set(vars(model.emissions)):
        truth = getattr(EMISSIONS[covariance], name)
        assert_allclose(getattr(model.emissions, name), truth, atol=0.15)


def test_durations_are_learned_and_sampled():
    sequences, _ = simulate()
    model = HSMM.fit(sequences, 3)
    assert_allclose(model.durations @ np.arange(1, model.durations.shape[1] + 1), 39.5, atol=4)
    lengths = [length for _, length in stays_of(model.sample(5000, seed=0)[1])[:-1]]
    assert np.mean(lengths) == pytest.approx(39.5, abs=3)
    assert np.std(lengths) < 10


def test_a_stay_may_outlast_the_longest_duration():
    model = HSMM.fit([two_regimes()], 2, max_duration=30)
    assert [length for _, length in stays_of(model.decode(two_regimes()))] == [100, 100]
    sequences, states = simulate()
    model = HSMM.fit(sequences, 3, labels=states)
    assert not model.decode(np.random.default_rng(0).normal(0, 0.5, (500, 2))).any()


def test_a_markov_sample_follows_the_transitions():
    transitions = np.array([[0.8, 0.2, 0], [0, 0.5, 0.5], [0.3, 0, 0.7]])
    rows, states = HMM(UNIFORM, transitions, EMISSIONS["full"]).sample(6000, seed=0)
    found = HMM.fit([rows], 3, labels=[states], iterations=0).transitions
    assert_allclose(found, transitions, atol=0.03)


@every_chain
@every_covariance
def test_a_fit_repeats_and_ignores_units_and_dead_channels(chain, covariance):
    (rows,), _ = simulate(covariance, lengths=[400])
    model = chain.fit([rows], 3, covariance)
    assert chain.fit(rows, 3, covariance).history == model.history
    changed = np.c_[rows * [1e-4, 1e3] + [7, 1e9], np.full(400, 0.1)]
    assert_array_equal(chain.fit([changed], 3, covariance).decode(changed), model.decode(rows))


@every_chain
@every_covariance
def test_a_saved_model_is_the_same(chain, covariance, tmp_path):
    model = chain.fit([two_regimes()], 2, covariance, iterations=2)
    archive.save(model, tmp_path / "model")
    loaded = archive.load(tmp_path / "model", chain)
    assert_array_equal(loaded.posteriors(two_regimes()), model.posteriors(two_regimes()))
    assert loaded.history == model.history


@every_chain
@every_covariance
def test_spare_states_and_an_outlier_leave_the_model_sound(chain, covariance):
    rows = two_regimes()
    rows[-1] += 100
    model = chain.fit([rows], 6, covariance)
    assert all(np.isfinite(part).all() for part in vars(model.emissions).values())
    assert never_falls(model.history)
    for table in (model.transitions, model.posteriors(rows)):
        assert_allclose(table.sum(axis=1), 1)
    assert set(model.unused) == set(range(6)) - set(model.decode(rows))


@every_chain
@every_covariance
def test_states_without_rows_are_reported(chain, covariance):
    labels = [np.repeat([0, 3], 100)]
    assert chain.fit([two_regimes()], 4, covariance, labels=labels, iterations=1).unused == (1, 2)
    assert len(chain.fit([[[1.0, 2.0]]], 3, covariance).unused) == 2


@every_chain
def test_left_to_right_never_goes_back(chain):
    there_and_back = np.vstack([two_regimes(), two_regimes()[::-1]])
    model = chain.fit([there_and_back], 3, left_to_right=True)
    assert not np.tril(model.transitions, -1).any()
    assert [length for _, length in stays_of(model.decode(there_and_back))] == [100, 200, 100]


def test_left_to_right_likelihood_is_exact_on_data_that_runs_backwards():
    rows = np.repeat([0.0, 30.0, 60.0], 50)[:, None] + np.random.default_rng(0).normal(
        size=(150, 1)
    )
    model = HMM.fit([rows], 3, left_to_right=True)
    densities = model.emissions.log_densities(rows[::-1].copy(), np.array([0, 150]))
    with np.errstate(divide="ignore"):
        forward, moves = np.log(model.initial) + densities[0], np.log(model.transitions)
    for density in densities[1:]:
        forward = logsumexp(forward[:, None] + moves, axis=0) + density
    assert model.log_likelihood(rows[::-1]) == pytest.approx(logsumexp(forward), rel=1e-12)
    assert not np.tril(model.em_step([rows[::-1]]).transitions, -1).any()


@every_chain
@every_covariance
def test_identical_rows_and_duplicated_channels_keep_em_rising(chain, covariance):
    walk = np.random.default_rng(0).normal(size=(400, 2)).cumsum(axis=0)
    rows = np.insert(walk, 200, np.tile(walk[200], (200, 1)), axis=0)[:, [0, 1, 0, 1]]
    model = chain.fit([rows], 4, covariance, iterations=0)
    for _ in range(15):
        model = model.em_step([rows])
    assert never_falls(model.history)


@every_chain
def test_steps_that_are_tiny_beside_the_motion_keep_em_rising(chain):
    walks = np.random.default_rng(0).normal(0, 1e-7, (2, 300, 2)).cumsum(axis=1)
    sequences = [walks[0], 1 + walks[1]]
    model = chain.fit(sequences, 2, "autoregressive", iterations=0)
    for _ in range(5):
        model = model.em_step(sequences)
    assert np.diff(model.history).min() > -1e-3


@every_chain
@every_covariance
def test_sequences_are_independent(chain, covariance):
    sequences, _ = simulate(covariance, lengths=(40, 41, 900))
    model = chain.fit(sequences, 3, covariance, iterations=2)
    each = [model.log_likelihood(sequence) for sequence in sequences]
    assert model.log_likelihood(sequences) == pytest.approx(sum(each))


def test_no_transition_crosses_sequences():
    noise = np.random.default_rng(0).normal(size=(981, 1))
    model = HMM.fit([noise[:40], 20 + noise[40:81], noise[81:]], 2)
    assert_allclose(model.transitions, np.eye(2), atol=1e-8)
    assert_allclose(np.sort(model.initial), [1 / 3, 2 / 3], atol=1e-8)


@every_chain
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sequences": []}, "no sequences"),
        ({"sequences": [np.ones((5, 2)), np.ones((5, 3))]}, "sequence 1 has 3 channels"),
        ({"sequences": [np.ones(5), [1, 2, np.nan]]}, "sequence 1 has NaN or infinity in row 2"),
        ({"n_states": 0}, "n_states"),
        ({"covariance": "diag"}, "Did you mean 'diagonal'"),
        ({"labels": [np.zeros(3)]}, "a state a row"),
        ({"labels": [np.full(200, 2)]}, "from 0 to 1"),
        ({"variance_floor": 0}, "above zero"),
    ],
)
def test_bad_input_is_refused(chain, options, message):
    with pytest.raises(KinemeError, match=message):
        chain.fit(**{"sequences": [two_regimes()], "n_states": 2} | options)


def test_parts_that_do_not_fit_together_are_refused():
    model = HMM(UNIFORM, LEAVING, EMISSIONS["full"])
    with pytest.raises(KinemeError, match="has 2 channels"):
        model.decode(np.ones((5, 3)))
    with pytest.raises(KinemeError, match="sum to 1"):
        replace(model, transitions=np.ones((3, 3)))
    with pytest.raises(KinemeError, match="2 states"):
        HMM([1, 0], np.eye(2), EMISSIONS["full"]).decode(np.ones((5, 2)))
