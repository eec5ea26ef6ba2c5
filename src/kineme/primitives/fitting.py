"""Fit a DMP's weights, and its centres and widths, to a reference curve.

Position is linear in the weights: y = y_unforced + H w, where column n of H is the spring's
response to basis function n. So the weights follow from least squares on position, and
Levenberg-Marquardt can move the basis with the weights eliminated (variable projection).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from kineme.core.arrays import Floats, Ints
from kineme.primitives.basis import Basis
from kineme.primitives.curve import Curve
from kineme.primitives.dynamics import phase, respond, target_forcing

# The ridge, in units where the motion's size is 1 and a weight of 1 holds the spring at 1.
_LEAST_RIDGE, _RIDGE_PER_ERROR = 1e-15, 1e-5
_LOG_SHARPNESS = (-2.7, 2.3)
_MOST_COMPONENTS = 6
# An iteration costs about n_basis^3, so very large bases get fewer.
_MOST_WORK = 10**8
_CLOSE_ENOUGH = 1e-6
_LEAST_GAIN = 2e-3


def even_basis(n_basis: int, decay: float) -> Basis:
    """Return the classical layout: centres evenly spaced in time, over the phase."""
    return Basis.around(phase(np.linspace(0, 1, n_basis), decay), 0.5)


def fit_forcing(
    reference: Curve, basis: Basis, importance: Floats, alpha: float, decay: float
) -> Floats:
    """Return the (N, D) weights that best give the forcing term that the reference needs."""
    s, root = phase(reference.grid, decay)[:, None], np.sqrt(importance)[:, None]
    design, target = root * s * basis(s[:, 0]), root * target_forcing(reference, alpha)
    return np.asarray(np.linalg.lstsq(design, target)[0], dtype=np.float64)


def fit_position(
    reference: Curve, basis: Basis, importance: Floats, alpha: float, decay: float, iterations: int
) -> tuple[Basis, Floats]:
    """Return the basis and (N, D) weights whose rollout lies closest to the reference.

    The rollout ends exactly where the reference does, and is at rest wherever an end of it is.

    Args:
        reference: The motion to reproduce.
        basis: The functions of the phase to start from.
        importance: (M + 1,) the weight of the squared error at each node.
        alpha: The spring's gain.
        decay: The phase's rate of decay.
        iterations: The most times to move centres and widths. With 0, the basis is kept.
    """
    nodes = reference.nodes.copy()
    nodes[0] -= nodes[0, -1]
    size = np.abs(nodes[0]).max() or 1.0
    wanted = (nodes - respond(np.zeros_like(nodes[0]), alpha, nodes[:2, 0])) / size
    # Each pin is an order of derivative and a node. A tiny basis can afford only the goal.
    pins = [(0, -1)]
    pins += [pin for pin in [(1, -1), (2, 0), (2, -1)] if not nodes[1:, pin[1]].any()]
    orders, places = np.transpose(pins[: max(len(basis) // 2, 1)])
    root = np.sqrt(importance / importance.sum())[:, None]
    problem = _Problem(phase(reference.grid, decay), alpha, root, orders, places, _LEAST_RIDGE)
    target = problem.rows(wanted)

    iterations = min(iterations, _MOST_WORK // len(basis) ** 3)
    if iterations:
        components = np.linalg.svd(target, full_matrices=False)[2][:_MOST_COMPONENTS]
        basis = _adapt(problem, basis, target @ components.T, decay, iterations)
    return basis, problem.solve(basis, target).weights * (size * alpha**2 / 4)


@dataclass
class _Fit:
    """The best weights for one basis. `pulls` are the pins' Lagrange multipliers."""

    basis: Basis
    activations: Floats
    design: Floats
    factors: tuple[Floats, Floats]
    weights: Floats
    pulls: Floats
    residuals: Floats
    cost: float


@dataclass
class _Problem:
    """Least squares on the spring's position at every node, subject to pins."""

    s: Floats
    alpha: float
    root: Floats
    orders: Ints
    places: Ints
    ridge: float

    def rows(self, nodes: Floats) -> Floats:
        """Stack a motion's weighted positions on top of its pinned values."""
        pinned = nodes[self.orders, self.places] / self.alpha ** self.orders[:, None]
        return np.concatenate([self.root * nodes[0], pinned])

    def response(self, activations: Floats) -> Floats:
        """Return the `rows` of the motion that each column of activations causes."""
        return self.rows(respond(activations * (self.s[:, None] * self.alpha**2 / 4), self.alpha))

    def project(self, design: Floats, factors: tuple[Floats, Floats], target: Floats) -> Floats:
        """Return the weights that best give `target` rows, on top of the pins' multipliers."""
        m = len(self.s)
        return lapack.dgetrs(*factors, np.concatenate([design[:m].T @ target[:m], target[m:]]))[0]

    def solve(self, basis: Basis, target: Floats) -> _Fit:
        """Fit weights to `target` rows."""
        m, n = len(self.s), len(basis)
        activations = basis(self.s)
        design = self.response(activations)
        system = np.zeros((n + len(self.orders),) * 2)
        system[:n, :n] = design[:m].T @ design[:m] + self.ridge / n * np.eye(n)
        system[n:, :n], system[:n, n:] = design[m:], design[m:].T
        factors = lapack.dgetrf(system)[:2]
        solution = self.project(design, factors, target)
        weights, pulls = solution[:n], solution[n:]
        residuals = design[:m] @ weights - target[:m]
        cost = np.vdot(residuals, residuals) + self.ridge / n * np.vdot(weights, weights)
        return _Fit(basis, activations, design, factors, weights, pulls, residuals, cost)

    def linearise(self, fit: _Fit) -> tuple[Floats, Floats]:
        """Return Gauss-Newton's Hessian and gradient in centres and log widths, both halved."""
        m, n = fit.activations.shape
        offsets = self.s[:, None] - fit.basis.centres
        slopes = fit.activations * offsets * fit.basis.widths
        slopes = np.stack([2 * slopes, -slopes * offsets], axis=1)
        hessian, gradient = np.zeros((2 * n, 2 * n)), np.zeros(2 * n)
        for weights, residuals, pulls in zip(
            fit.weights.T, fit.residuals.T, fit.pulls.T, strict=True
        ):
            # A function pulls the normalised sum towards its own weight as it grows.
            excess = weights - (fit.activations @ weights)[:, None]
            change = self.response((slopes * excess[:, None]).reshape(m, -1))
            gradient += residuals @ change[:m] + pulls @ change[m:]
            absorbed = self.project(fit.design, fit.factors, change)[:n]
            left = change[:m] - fit.design[:m] @ absorbed
            hessian += left.T @ left + self.ridge / n * (absorbed.T @ absorbed)
        return hessian, gradient


def _adapt(problem: _Problem, basis: Basis, target: Floats, decay: float, iterations: int) -> Basis:
    """Move centres and widths to lower the error, and leave `problem` with the ridge used.

    The parameters are each centre's time, in gaps of the even layout, and its log sharpness
    against that gap. Bounds on both, and a ridge, stop neighbours from cancelling each other with
    huge weights.
    """
    n = len(basis)
    gap = decay / (n - 1)
    lowest = np.repeat([0.0, _LOG_SHARPNESS[0]], n)
    highest = np.repeat([n - 1.0, _LOG_SHARPNESS[1]], n)

    def attempt(parameters: Floats) -> _Fit:
        centres = np.exp(-gap * parameters[:n])
        return problem.solve(Basis(centres, np.exp(parameters[n:]) / (gap * centres) ** 2), target)

    problem.ridge += _RIDGE_PER_ERROR * problem.solve(basis, target).cost
    centres = np.clip(basis.centres, np.exp(-decay), 1)
    parameters = np.concatenate(
        [-np.log(centres) / gap, np.log(basis.widths * (gap * centres) ** 2)]
    )
    parameters = np.clip(parameters, lowest, highest)
    fit, damping, slow = attempt(parameters), 0.01, 0
    for _ in range(iterations):
        if fit.cost < _CLOSE_ENOUGH**2 or slow == 3:
            break
        hessian, gradient = problem.linearise(fit)
        chain = np.eye(2 * n)
        chain[:n, :n] *= -gap * fit.basis.centres
        chain[n:, :n] = 2 * gap * np.eye(n)
        hessian, gradient = chain.T @ hessian @ chain, gradient @ chain
        free = np.where(gradient > 0, parameters > lowest, parameters < highest)
        hessian, identity = hessian * np.outer(free, free), np.eye(2 * n)
        for _ in range(8):
            step = np.linalg.solve(hessian + damping * fit.cost * identity, gradient * free)
            moved = np.clip(parameters - step, lowest, highest)
            trial = attempt(moved)
            if trial.cost < fit.cost:
                break
            damping *= 4
        else:
            break
        slow = slow + 1 if trial.cost > (1 - _LEAST_GAIN) * fit.cost else 0
        fit, parameters, damping = trial, moved, damping / 2.5
    return fit.basis
