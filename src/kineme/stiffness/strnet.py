"""STR-Net: a small network that refines the criticality prior using its context in time.

With descriptors x_i = [k_i, v_i, p_i] at sample i,

    e = relu(x W_e + b_e)
    h = relu(conv5(e))
    a = softmax over i of u' tanh(W_a' h_i)
    r = sigmoid([h + sum_j a_j h_j, x] W_o + b_o)
    loss = mean Huber(r - p) + zeta mean (r_(i+1) - r_i)^2

It is trained afresh on each skill. The gradients are written out, so no framework is needed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kineme.core.arrays import Floats

Array = NDArray[np.floating[Any]]

WIDTH = 64
TAPS = 5
SMOOTHNESS = 1.0
_EPOCHS = 300
_RATE = 1e-3
_DECAY = 0.01
_MOMENTA = (0.9, 0.999)


class Parameters(NamedTuple):
    """The network's weights, or the loss's gradient with respect to each."""

    embed: Array
    embed_bias: Array
    taps: Array
    taps_bias: Array
    attend: Array
    score: Array
    output: Array
    output_bias: Array


def refine(descriptors: Floats, prior: Floats) -> Floats:
    """Train by AdamW on (T, 3 D) descriptors and a (T, D) prior, and return the (T, D) output."""
    # Single precision halves the time, and is far finer than criticality needs.
    inputs, target = descriptors.astype(np.float32), prior.astype(np.float32)
    drawn = initial(inputs.shape[1], target.shape[1])
    flat = np.concatenate([each.ravel() for each in drawn], dtype=np.float32)
    pieces = np.split(flat, np.cumsum([each.size for each in drawn])[:-1])
    weights = Parameters(*(x.reshape(each.shape) for x, each in zip(pieces, drawn, strict=True)))
    mean, square = np.zeros_like(flat), np.zeros_like(flat)
    fast, slow = _MOMENTA
    for epoch in range(1, _EPOCHS + 1):
        slope = np.concatenate([each.ravel() for each in evaluate(weights, inputs, target)[1]])
        mean += (1 - fast) * (slope - mean)
        square += (1 - slow) * (slope**2 - square)
        step = mean / (1 - fast**epoch) / (np.sqrt(square / (1 - slow**epoch)) + 1e-8)
        flat -= _RATE * (step + _DECAY * flat)
    return evaluate(weights, inputs, target)[0].astype(np.float64)


def initial(inputs: int, outputs: int) -> Parameters:
    """Draw weights uniformly within 1 / sqrt(fan-in), from a fixed random state."""
    random = np.random.default_rng(0)

    def draw(fan_in: int, *shape: int) -> Array:
        return random.uniform(-1, 1, shape) / np.sqrt(fan_in)

    return Parameters(
        embed=draw(inputs, inputs, WIDTH),
        embed_bias=draw(inputs, WIDTH),
        taps=draw(TAPS * WIDTH, TAPS, WIDTH, WIDTH),
        taps_bias=draw(TAPS * WIDTH, WIDTH),
        attend=draw(WIDTH, WIDTH, WIDTH),
        score=draw(WIDTH, WIDTH),
        output=draw(WIDTH + inputs, WIDTH + inputs, outputs),
        output_bias=draw(WIDTH + inputs, outputs),
    )


def evaluate(weights: Parameters, x: Array, prior: Array) -> tuple[Array, Parameters]:
    """Return the output r and the loss's gradient. Below, d_y is the gradient at y."""
    samples = len(x)
    # The embedding acts on each row alone, so repeating the input's edges pads it too.
    padded = x[np.arange(-(TAPS // 2), samples + TAPS // 2).clip(0, samples - 1)]
    e = np.maximum(padded @ weights.embed + weights.embed_bias, 0)
    shifts = [slice(tap, tap + samples) for tap in range(TAPS)]
    h = weights.taps_bias + e[shifts[0]] @ weights.taps[0]
    for shift, tap in zip(shifts[1:], weights.taps[1:], strict=True):
        h += e[shift] @ tap
    np.maximum(h, 0, out=h)
    keys = np.tanh(h @ weights.attend)
    scores = keys @ weights.score
    a = np.exp(scores - scores.max())
    a /= a.sum()
    features = np.hstack([h + a @ h, x])
    r = 1 / (1 + np.exp(-(features @ weights.output + weights.output_bias)))

    # Both r and the prior lie in [0, 1], where Huber's loss of threshold 1 is quadratic.
    d_r = (r - prior) / r.size
    jumps = np.diff(r, axis=0)
    d_r[1:] += 2 * SMOOTHNESS / jumps.size * jumps
    d_r[:-1] -= 2 * SMOOTHNESS / jumps.size * jumps
    d_logit = d_r * r * (1 - r)
    d_context = weights.output[:WIDTH] @ d_logit.sum(axis=0)
    d_a = h @ d_context
    d_scores = a * (d_a - a @ d_a)
    d_keys = (1 - keys**2) * weights.score * d_scores[:, None]
    d_h = d_logit @ weights.output[:WIDTH].T + np.outer(a, d_context) + d_keys @ weights.attend.T
    d_h *= h > 0
    d_e = np.zeros_like(e)
    for shift, tap in zip(shifts, weights.taps, strict=True):
        d_e[shift] += d_h @ tap.T
    d_e *= e > 0
    return r, Parameters(
        embed=padded.T @ d_e,
        embed_bias=d_e.sum(axis=0),
        taps=np.stack([e[shift].T @ d_h for shift in shifts]),
        taps_bias=d_h.sum(axis=0),
        attend=h.T @ d_keys,
        score=d_scores @ keys,
        output=features.T @ d_logit,
        output_bias=d_logit.sum(axis=0),
    )
