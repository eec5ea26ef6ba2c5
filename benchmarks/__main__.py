"""Run benchmark suites, each in its own process, and print their tables as Markdown."""

import argparse
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

SUITES = [suite.name for suite in pkgutil.iter_modules([str(Path(__file__).parent / "suites")])]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default all")
environment = os.environ | ONE_THREAD
environment.pop("PYTHONDONTWRITEBYTECODE", None)
statuses = [
    subprocess.call([sys.executable, "-m", f"benchmarks.suites.{suite}"], env=environment)
    for suite in parser.parse_args().suites or SUITES
]
sys.exit(any(statuses))
