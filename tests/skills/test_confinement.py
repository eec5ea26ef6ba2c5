import numpy as np
import pytest

from kineme.core.channels import Channel, Role
from kineme.stiffness.matrices import from_entries
from tests.planning.tasks import XYZ, planner_of, through


@pytest.mark.parametrize("entries", ["x y z xy xz yz", "xx yy zz xy xz yz"])
def test_a_stiffness_matrix_stays_positive_definite(entries):
    channels = XYZ + tuple(Channel(f"k_{entry}", Role.STIFFNESS) for entry in entries.split())
    demo, labels = through("a", [[0] * 9, [1] * 9], ["press"], channels)
    demo.values[:, 3:] = [2000, 2000, 100, 1990, 0, 0]
    demo.values[20:35, 3:] = [3000, 10, 100, -170, 0, 0]
    planner = planner_of([demo], [labels], "dmp")
    for path in (planner.plan(["press", "press"], rate=500), planner.skills[0].rollout(dt=0.002)):
        assert np.linalg.eigvalsh(from_entries(path.positions[:, 3:])).min() > 0
        assert path.positions[0, 6] == pytest.approx(1990, rel=0.02)
