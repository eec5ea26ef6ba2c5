"""The manual's examples run, and its commands, options and links exist."""

import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest
import typer

from kineme.cli import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    """Return the code in fences of some languages, padded so that its line numbers are right."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, fence.start(3)) + textwrap.dedent(fence[3])
        for fence in FENCE.finditer(text)
        if fence[2] in languages
    ]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if blocks(page, "python")])
def test_the_python_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(compile(code, page, "exec"), names)


@each(PAGES)
def test_the_commands_and_their_options_exist(page):
    commands = typer.main.get_command(build_app()).commands
    shell = "\n".join(blocks(page, "sh", "bash", "console")).replace("\\\n", " ")
    for name, rest in re.findall(r"^(?:\$ )?(?:uv run .*?)?kineme (\w+)([^|>&\n]*)", shell, re.M):
        valid = {o for p in commands[name].params for o in (*p.opts, *p.secondary_opts)}
        words = shlex.split(rest, comments=True)
        used = {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)}
        assert used <= {*valid, "--help"}, f"kineme {name}{rest}"


@each(PAGES)
def test_the_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\(([^)#:\s]+)(?:#[^)]*)?\)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
