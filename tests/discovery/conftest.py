import pytest

from benchmarks import tasks
from kineme.discovery import discover


@pytest.fixture(scope="session")
def picks():
    """Five simulated pick-and-place demonstrations; the third has two attempts to grasp."""
    return tasks.simulate(tasks.pick_and_place, seed=7)


@pytest.fixture(scope="session")
def model(picks):
    return discover(picks[0])
