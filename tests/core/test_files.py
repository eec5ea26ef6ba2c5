import errno

import pytest

from kineme.core.errors import KinemeError
from kineme.core.files import atomic_file


def write(path, then=None):
    with atomic_file(path) as draft:
        draft.write_text("new")
        if then:
            raise then


def test_a_write_makes_its_folders_and_leaves_no_draft(tmp_path):
    write(tmp_path / "a" / "file")
    assert [(path.name, path.read_text()) for path in (tmp_path / "a").iterdir()] == [
        ("file", "new")
    ]


@pytest.mark.parametrize(
    ("cause", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), KinemeError)],
)
def test_a_failed_write_leaves_the_old_file_alone(tmp_path, cause, raised):
    (tmp_path / "file").write_text("old")
    with pytest.raises(raised):
        write(tmp_path / "file", then=cause)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_in_the_way_is_refused(tmp_path):
    (tmp_path / "file").mkdir()
    with pytest.raises(KinemeError, match=r"Cannot write .*file"):
        write(tmp_path / "file")
