"""The two systems of a DMP: a decaying phase, and a damped spring that a forcing term drives.

In normalised time u, with primes for derivatives in u:

    s = exp(-decay u)
    y'' = alpha (alpha / 4 (g - y) - y') + f(s)
"""

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.compiled import kernel
from kineme.primitives.curve import Curve

ALPHA = 25.0
PHASE_DECAY = 3.0


def phase(u: Floats, decay: float = PHASE_DECAY) -> Floats:
    """Return the phase s = exp(-decay u) at normalised times."""
    return np.exp(-decay * u)


def grid_steps(n_basis: int) -> int:
    """Return how many even steps of u resolve the motion of so many basis functions."""
    return max(8 * n_basis, 100)


def respond(forcing: Floats, alpha: float = ALPHA, initial: Floats | None = None) -> Floats:
    """Return the spring's y - g, y' and y'', as the (3, M + 1, K) nodes of a `Curve`.

    Args:
        forcing: (M + 1, K) forcing terms on an even grid of u.
        alpha: The spring's gain.
        initial: (2, K) y - g and y' at u = 0. By default, rest at the goal.
    """
    nodes = np.empty((3, *forcing.shape))
    nodes[:2, 0] = 0 if initial is None else initial
    _integrate(np.ascontiguousarray(forcing), float(alpha), nodes)
    return nodes


def target_forcing(reference: Curve, alpha: float = ALPHA) -> Floats:
    """Return the (M + 1, D) forcing term under which the spring follows a curve exactly."""
    position, velocity, acceleration = reference.nodes
    return acceleration + alpha * (velocity + alpha / 4 * (position - position[-1]))


@kernel
def _integrate(forcing: Floats, alpha: float, nodes: Floats) -> None:
    """Find the cubic spline that obeys the spring's equation at every node."""
    h = 1 / (len(forcing) - 1)
    stiffness = alpha * alpha / 4
    gain = 1 / (1 + alpha * h / 2 + stiffness * h * h / 6)
    y, v, a = nodes[0], nodes[1], nodes[2]
    for k in range(forcing.shape[1]):
        a[0, k] = forcing[0, k] - alpha * v[0, k] - stiffness * y[0, k]
    for i in range(len(forcing) - 1):
        for k in range(forcing.shape[1]):
            position = y[i, k] + h * (v[i, k] + h / 3 * a[i, k])
            velocity = v[i, k] + h / 2 * a[i, k]
            acceleration = gain * (forcing[i + 1, k] - alpha * velocity - stiffness * position)
            y[i + 1, k] = position + h * h / 6 * acceleration
            v[i + 1, k] = velocity + h / 2 * acceleration
            a[i + 1, k] = acceleration
