import numpy as np
import pytest

from kineme.formats import write_table

U = np.linspace(0, 1, 100)


@pytest.fixture
def demos(tmp_path):
    for index in range(3):
        columns = [2 * U, U, np.sin(9 * U) + 0.1 * index * (1 - U), U**2, 200 + 900 * U]
        names = ["time", "x", "y", "z", "stiffness_x"]
        write_table(tmp_path / "demos" / f"{index}.csv", names, columns)
    return tmp_path / "demos"


def test_every_primitive_is_printed_and_plotted(kineme, demos, tmp_path):
    page = tmp_path / "plot.html"
    outcome = kineme("compare", demos, "--n-basis", 10, "--critical", "0.8:1", "-o", page)
    assert "Errors in x, y, z," in outcome.out
    assert "MaxE-TCR" in outcome.out
    cells = [line.rsplit(maxsplit=6) for line in outcome.out.splitlines()[3:-1]]
    critical = {name.strip(): float(row[-2]) for name, *row in cells}
    assert {"DMP", "ProMP", "ProDMP", "KMP", "GP-MP", "SC-DMP"} < critical.keys()
    assert critical["SC-DMP"] < critical["DMP, classical"] / 2
    html = page.read_text(encoding="utf-8")
    assert all(f'"name":"{name}"' in html for name in [*critical, "Criticality"])


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--critical", "late", "FROM:TO"),
        ("--critical", "70:90", "within 0 to 1"),
        ("--channels", "stiffness_x", "no position or joint"),
        ("-o", "plot.csv", ".html"),
    ],
)
def test_bad_requests_are_refused(kineme, demos, option, value, cause):
    outcome = kineme("compare", demos, option, value)
    assert outcome.status == 2
    assert cause in outcome.err
