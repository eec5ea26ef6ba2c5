import pytest

import kineme
from tests.library.recordings import write_demos


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Twelve simulated demonstrations as CSV files. Tests that change them take a copy."""
    return write_demos(tmp_path_factory.mktemp("demos"), 12)


@pytest.fixture(scope="session")
def library(folder):
    return kineme.learn(folder, skills=3)


@pytest.fixture
def small_batches(monkeypatch):
    """Treat a dozen files as a large set: a sample of four, and a batch for each file."""
    monkeypatch.setattr("kineme.library.sample.SAMPLE_SIZE", 4)
    monkeypatch.setattr("kineme.library.source._BATCH_BYTES", 1)
