import pytest

import kineme


@pytest.fixture
def read_text(tmp_path):
    """Read one text log with some content."""

    def read(content, **options):
        path = tmp_path / "log.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        (demo,) = kineme.read(path, **options)
        return demo

    return read
