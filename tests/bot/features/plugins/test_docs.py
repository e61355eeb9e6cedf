"""The manual's code works outside this repository, and its reference has every public name."""

import importlib
import inspect
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from bot.testing.plugin import STAGES

DOCS = Path(__file__).parents[4] / "docs"
PYTHON = Path(os.environ.get("CREWLINE", sys.executable)).with_name("python")
"""CI also points this at an installed wheel."""


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_tutorial_passes_its_own_tests(tmp_path):
    first, *steps, settings, job, tests = blocks("plugins.md")
    assert first.count("\n") <= 10
    source = "\n".join((first.replace("plugin = Plugin()", settings), *steps, job))
    (tmp_path / "team.py").write_text(source)
    (tmp_path / "test_team.py").write_text(tests)
    assert f"{2 * len(STAGES)} passed" in run(PYTHON, "-m", "pytest", cwd=tmp_path)


def test_the_references_driver_passes_the_contract_as_an_installed_package(tmp_path):
    driver, tests = blocks("api.md")
    run(PYTHON, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path / "venv"}))
    ours = run(PYTHON, "-c", "import site; print(site.getsitepackages()[0])", cwd=tmp_path).strip()
    (site / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})")
    (site / "oneshot.py").write_text(driver)
    (info := site / "oneshot-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: oneshot\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[crewline.drivers]\noneshot = oneshot:DRIVER\n")
    (tmp_path / "test_oneshot.py").write_text(tests)
    assert "2 passed" in run(tmp_path / "venv/bin/python", "-m", "pytest", cwd=tmp_path)


def members(thing):
    """Also those that only an instance has."""
    ours = [base for base in thing.__mro__ if base.__module__.startswith(("bot", "connectors"))]
    source = "".join(map(inspect.getsource, ours))
    fields = {name for base in ours for name in inspect.get_annotations(base)}
    own = {name for base in ours for name in vars(base)}
    found = {*own, *fields, *re.findall(r"self\.(\w+)(?=[^\n(]*[^=!<>]= )", source)}
    return {name for name in found if not name.startswith("_")}


@pytest.mark.parametrize("name", ["bot", "bot.testing", "bot.connector", "bot.driver"])
def test_the_reference_is_in_step_with_the_exports(name):
    module, page = importlib.import_module(name), (DOCS / "api.md").read_text()
    section = page.partition(f"\n## {name}\n")[2].partition("\n## ")[0]
    tables = "".join(re.findall(r"^\| Name \| Members \|.*\n((?:\|.*\n)+)", section, re.MULTILINE))
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*?)\|", tables, re.MULTILINE))
    assert sorted(rows) == sorted(module.__all__)
    for export, cell in rows.items():
        thing, listed = getattr(module, export), set(re.findall(r"`(\w+)`", cell))
        if listed:
            assert listed <= members(thing), export
            assert name != "bot" or listed == members(thing), export
