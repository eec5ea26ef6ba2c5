import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=40, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("KINEME_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def need():
    """Skip a test whose outside requirement is absent, except in CI, where that is a failure."""

    def check(present, what):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(scope="session")
def data(need):
    """The folder of real recordings, which is read in place."""
    need(DATA.is_dir(), f"the recordings in {DATA}")
    return DATA
