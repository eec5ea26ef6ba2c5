"""Simulated motions whose right answers are known."""

import numpy as np

from kineme.core import rotations

TIMES = np.linspace(0, 2, 201)
U = TIMES / 2


def ease(u, first=0.0, last=1.0):
    """Rise from 0 to 1 between two normalised times, with minimum jerk."""
    x = np.clip((u - first) / (last - first), 0, 1)
    return x**3 * (10 - 15 * x + 6 * x**2)


def reach(u=U):
    """A curved, rest-to-rest reach of about 45 cm."""
    s = ease(u)
    return np.column_stack([0.1 + 0.4 * s, 0.1 * np.sin(np.pi * s) ** 2, 0.3 - 0.1 * s**2])


def carry(u=U):
    """Lift 15 cm, cross 40 cm, and come straight down."""
    height = 0.15 * (ease(u, 0, 0.35) - ease(u, 0.65, 1))
    return np.column_stack([0.4 * ease(u, 0.25, 0.75), 0 * u, height])


def yawed(degrees):
    return rotations.exp(np.multiply.outer(np.radians(degrees), [0, 0, 1.0]))


def degrees_between(a, b):
    between = rotations.multiply(a, rotations.conjugate(b))
    sine = np.linalg.norm(between[..., 1:], axis=-1)
    return np.degrees(2 * np.arctan2(sine, np.abs(between[..., 0])))


def peak(vectors):
    return np.linalg.norm(vectors, axis=-1).max()


def assert_consistent(path, share=0.01):
    """Check velocities and accelerations against finite differences."""
    pairs = (path.positions, path.velocities), (path.velocities, path.accelerations)
    for values, rates in pairs:
        slopes = np.diff(values, axis=0) / np.diff(path.times)[:, None]
        assert peak(slopes - (rates[1:] + rates[:-1]) / 2) < share * peak(rates)
