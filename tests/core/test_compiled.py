import os
import subprocess
import sys

MODULE = """
from kineme.core.compiled import kernel

__name__ = "kineme.core.compiled"  # Only kineme's own kernels are announced.

@kernel
def double(x):
    return 2 * x

@kernel
def unused(x):
    return x

print(double(1), double(1.5), len(unused.signatures))
"""


def run(folder, home):
    """Run the module from a folder where, as in a read-only installation, no cache can go."""
    (folder / "__pycache__").touch()
    (folder / "module.py").write_text(MODULE)
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    done = subprocess.run(
        [sys.executable, folder / "module.py"], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "2 3.0 0\n", done.stderr
    return done.stderr


def test_only_the_first_run_compiles_and_it_says_so_once(tmp_path):
    assert run(tmp_path, home=str(tmp_path / "home")).count("is compiling") == 1
    assert run(tmp_path, home=str(tmp_path / "home")) == ""


def test_kernels_run_where_nothing_can_be_cached(tmp_path):
    assert "is compiling" in run(tmp_path, home=os.devnull)
