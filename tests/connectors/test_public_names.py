"""The built-in connectors have no advantage over those of other packages."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import bot.connector

ROOT = Path(__file__).parents[2]
PLATFORMS = sorted(path.parent.name for path in ROOT.glob("connectors/*/connector.py"))


def imports(folder):
    """Every absolute import of the project's code, as a module and a name."""
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    module = getattr(node, "module", alias.name) or ""
                    is_relative = getattr(node, "level", 0)
                    if not is_relative and module.split(".")[0] in ("bot", "connectors", "storage"):
                        yield module, alias.name


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_built_in_connector_uses_only_public_names(platform):
    public = {name: getattr(bot.connector, name) for name in bot.connector.__all__}
    shared = {
        (module, name)
        for module, name in imports(ROOT / "connectors" / platform)
        if module.split(".")[1:2] != [platform]
    }
    assert shared
    for module, name in shared:
        assert name in public, f"Export {name} from bot.connector, and describe it in docs/api.md."
        assert getattr(sys.modules[module], name) is public[name]


def test_the_example_imports_only_the_public_module():
    modules = {module for module, _ in imports(ROOT / "examples/folder_connector")}
    assert modules == {"bot.connector"}


def test_importing_a_platform_loads_no_sdk_and_no_guide():
    ours = [f"connectors.{platform}" for platform in PLATFORMS]
    code = f"import sys, bot.cli, {', '.join(ours)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    inner = {name.split(".")[2] for name in loaded if name.startswith(tuple(f"{n}." for n in ours))}
    assert inner == {"settings"}
    assert not {"aiohttp", "lark_oapi", "slack_bolt", "slack_sdk"} & set(loaded)
