from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from kineme import KinemeError, change_points
from kineme.segmentation import COSTS, changepoints
from tests.segmentation import reference

every_cost = pytest.mark.parametrize("cost", COSTS)
seeds = st.integers(0, 2**32)


def regimes(seed, rows, channels, rate=0.08, size=2.0):
    random = np.random.default_rng(seed)
    segment = np.cumsum(random.random(rows) < rate)
    levels = random.normal(0, size, (rows + 1, channels))
    return levels[segment] + random.normal(size=(rows, channels))


def three_levels(channels=3):
    levels = np.repeat([0.0, 6.0, -5.0], [120, 90, 150])[:, None]
    return levels + np.random.default_rng(0).normal(size=(360, channels))


@every_cost
@settings(max_examples=15)
@given(seeds, st.integers(12, 50), st.integers(1, 3), st.integers(1, 6), st.integers(0, 50))
def test_the_optimum_is_that_of_exhaustive_search(cost, seed, rows, channels, shortest, slack):
    signal = regimes(seed, rows, channels)
    limits = {"min_length": shortest, "max_length": 2 * shortest + slack}
    table = reference.cost_table(reference.span_cost(cost, signal), rows, **limits)
    least = reference.least_by_count(table)
    for penalty in (0, 0.5, 3, 10, 40):
        cuts = change_points(signal, cost, penalty, **limits)
        found = reference.total(table, cuts) + penalty * len(cuts)
        assert found == pytest.approx((least + penalty * np.arange(rows)).min(), abs=1e-6)
    for count in np.flatnonzero(np.isfinite(least))[:8]:
        cuts = change_points(signal, cost, n_cuts=count, **limits)
        assert len(cuts) == count
        assert reference.total(table, cuts) == pytest.approx(least[count], abs=1e-6)


@given(seeds, st.sampled_from([0, 0.003, 0.03]), st.integers(1, 40), st.sampled_from([90, 700]))
def test_pruning_and_sleeping_change_nothing_over_long_signals(seed, rate, shortest, longest):
    signal = regimes(seed, 700, 1, rate, size=1.0)
    sums = np.r_[0, np.cumsum(signal)]
    lengths = np.arange(701) - np.arange(701)[:, None]
    allowed = (lengths >= shortest) & (lengths <= longest)
    table = np.where(allowed, -((sums - sums[:, None]) ** 2) / np.maximum(lengths, 1), np.inf)
    for penalty in (1, 4, 8, 30):
        cuts = change_points(signal, "mean", penalty, shortest, longest)
        found = reference.total(table, cuts) + penalty * len(cuts)
        assert found == pytest.approx(reference.least_penalised(table, penalty))


@given(st.lists(st.integers(0, 2), min_size=3, max_size=8), st.integers(1, 3), st.floats(0, 2))
def test_ties_and_short_signals_match_every_set_of_cuts(values, shortest, penalty):
    rows = len(values)
    price = reference.span_cost("mean", np.array(values, float)[:, None])
    table = reference.cost_table(price, rows, shortest)
    every = [cuts for count in range(rows) for cuts in combinations(range(1, rows), count)]
    totals = {cuts: reference.total(table, cuts) + penalty * len(cuts) for cuts in every}
    found = change_points(values, penalty=penalty, min_length=shortest)
    assert totals[tuple(found)] == pytest.approx(min(totals.values()))


@pytest.mark.parametrize("cost", ["diagonal", "full"])
def test_many_channels_do_not_overflow_a_determinant(cost):
    signal = regimes(0, 12, 90, rate=0.3, size=1e4)
    table = reference.cost_table(reference.span_cost(cost, signal), 12, 2)
    found = reference.total(table, change_points(signal, cost, n_cuts=2))
    assert found == pytest.approx(reference.least_by_count(table)[2])


def test_pruning_allows_for_the_minimum_length():
    assert change_points([0, 1, 0, 0, 1], penalty=0.1, min_length=2) == []


@every_cost
@pytest.mark.parametrize("joints", [0, 1])
def test_a_gripper_that_is_exactly_open_then_shut_has_one_cut(cost, joints):
    signal = np.column_stack([np.arange(300) >= 137, np.full((300, joints), 0.3)])
    assert change_points(signal, cost) == [137]
    assert change_points(signal, cost, n_cuts=1) == [137]


@every_cost
@pytest.mark.parametrize("shape", [(40, 1), (200, 1), (200, 3), (200, 14), (3000, 2)])
def test_noise_alone_has_no_cuts(cost, shape):
    for seed in range(3):
        assert change_points(np.random.default_rng(seed).normal(size=shape), cost) == []


@every_cost
def test_coloured_repeated_or_quantised_noise_has_no_cuts(cost):
    white = np.random.default_rng(0).normal(size=(1000, 3))
    for noise in (lfilter([1], [1, -0.8], white, axis=0), white[:, [0] * 6], np.round(0.3 * white)):
        assert change_points(noise, cost) == []


@every_cost
@pytest.mark.parametrize("signal", [np.full((50, 2), 0.1), [1.0, 2.0], [[3.0]]])
def test_a_constant_or_tiny_signal_has_no_cuts(cost, signal):
    assert change_points(signal, cost, min_length=min(2, len(signal))) == []


@every_cost
def test_default_cuts_ignore_units_offsets_and_the_order_of_channels(cost):
    signal = three_levels()
    for changed in (signal, signal * [1e-6, 1, 1e5], signal + 1e9, signal[:, ::-1]):
        assert change_points(changed, cost) == [120, 210]


@every_cost
def test_an_offset_changes_nothing_at_a_given_penalty(cost):
    signal = regimes(1, 300, 2)
    assert change_points(signal + 1e9, cost, 15) == change_points(signal, cost, 15) != []


def test_the_default_finds_short_segments_and_small_steps_beside_large_ones():
    noise = np.random.default_rng(0).normal(0, 0.1, 300)
    assert change_points(np.arange(300) // 10 % 2 + noise) == list(range(10, 300, 10))
    assert change_points(np.repeat([0, 1, 100], 100) + noise) == [100, 200]


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_the_default_cuts_smooth_motion_into_a_few_pieces(noise):
    swing = np.sin(np.linspace(0, 6 * np.pi, 1200))
    assert 4 <= len(change_points(swing + np.random.default_rng(0).normal(0, noise, 1200))) <= 12


@pytest.mark.parametrize("cost", ["spherical", "diagonal", "full"])
def test_the_default_cuts_a_short_smooth_recording(cost):
    reaches = np.sin(np.linspace(0, 2 * np.pi, 300)[:, None] + np.arange(4))
    assert 2 <= len(change_points(reaches, cost)) <= 15


def test_each_cost_sees_the_change_that_it_models():
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    late = np.arange(400) >= 200
    sign = np.where(late, -1, 1)
    signals = {
        "trend": 0.05 * np.abs(np.arange(400) - 200) + 0.05 * a,
        "spherical": np.c_[a, b] * (1 + 3 * late[:, None]),
        "diagonal": np.c_[a * (1 + 3 * late), b * (4 - 3 * late)],
        "full": np.c_[a, sign * a + 0.3 * b],
        "dynamics": np.r_[lfilter([1], [1, -0.8], a[:200]), lfilter([1], [1, 0.8], a[200:])],
    }
    for cost, signal in signals.items():
        assert change_points(signal, cost) == [pytest.approx(200, abs=4)], cost


def test_inputs_reveal_a_change_in_how_they_drive_the_signal():
    force, noise = np.random.default_rng(0).normal(size=(2, 400))
    signal = np.roll(force, 1) * np.where(np.arange(400) < 250, 1, -1) + 0.1 * noise
    assert change_points(signal, "dynamics") == []
    assert change_points(signal, "dynamics", inputs=force) == [250]


def test_rounding_errors_are_not_changes():
    assert change_points(np.repeat([0.1, 700.3, 0.7], 500), penalty=0) == [500, 1000]


def test_a_nan_is_refused_by_its_row():
    signal = three_levels()
    signal[41, 2] = np.nan
    with pytest.raises(KinemeError, match="row 41"):
        change_points(signal)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": "diagonl"}, "Did you mean 'diagonal'"),
        ({"penalty": -1}, "not negative"),
        ({"penalty": np.nan}, "finite"),
        ({"min_length": 0}, "min_length must be a whole number"),
        ({"min_length": 2.5}, "min_length must be a whole number"),
        ({"min_length": 361}, "360 rows"),
        ({"min_length": 100, "max_length": 110}, "100 to 110 rows"),
        ({"n_cuts": 180}, "from 0 to 179"),
        ({"n_cuts": 1, "max_length": 100}, "from 3 to"),
        ({"n_cuts": 1, "penalty": 1}, "not both"),
        ({"inputs": np.ones(360)}, "dynamics"),
        ({"inputs": np.ones(5), "cost": "dynamics"}, "360 rows"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(KinemeError, match=message):
        change_points(three_levels(), **options)


def test_jobs_that_are_too_large_are_refused(monkeypatch):
    with pytest.raises(KinemeError, match="8 GiB"):
        change_points(np.random.default_rng(0).random((16_000, 200)), "dynamics", penalty=1)
    # One cut cannot isolate a bump, so every penalty gives none or two.
    monkeypatch.setattr(changepoints, "_MOST_LAYERED_WORK", 100)
    with pytest.raises(KinemeError, match="Ask for 0 or 2 cuts"):
        change_points(np.repeat([0, 1, 0], 20), n_cuts=1)
