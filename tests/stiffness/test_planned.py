from itertools import product

import numpy as np
import pytest

import kineme

TIMES = np.arange(300) / 50
STIFFNESS = {
    "stiffness_x": np.where(np.abs(TIMES - 3) < 1, 3000.0, 5.0),
    "stiffness_y": 1 + 3000 * np.exp(-TIMES),
}


@pytest.mark.parametrize("primitive", ["auto", "promp"])
def test_any_order_of_skills_keeps_stiffness_within_the_demonstrated_range(primitive):
    moves = {axis: 0.1 * np.tanh(3 * (TIMES - at)) for axis, at in {"x": 1, "y": 3, "z": 5}.items()}
    tables = [{"time": TIMES * pace, **moves, **STIFFNESS} for pace in (0.9, 1, 1.1)]
    library = kineme.learn(kineme.read(tables), 3, primitive=primitive)
    for sequence in product(library.names, repeat=3):
        plan = library.plan(sequence)
        for channel, column in zip(plan.channels, plan.positions.T, strict=True):
            if (shown := STIFFNESS.get(channel.name)) is not None:
                assert shown.min() <= column.min() <= column.max() <= shown.max()
