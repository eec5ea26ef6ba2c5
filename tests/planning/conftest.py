import pytest

from kineme.formats import read, read_labellings
from tests.planning.tasks import EXAMPLE, planner_of


@pytest.fixture(scope="session")
def example():
    """The simulated demonstrations, and their operator's labels."""
    return read(EXAMPLE / "demos"), list(read_labellings(EXAMPLE / "labels.csv"))


@pytest.fixture(scope="session")
def planner(example):
    return planner_of(*example)
