"""Runs each scenario on one platform, which changes from commit to commit."""

import subprocess
import zlib
from collections import defaultdict

import pytest

ROTATION = pytest.StashKey[int]()


def pytest_addoption(parser):
    parser.addoption("--all-variants", action="store_true", help="run the whole matrix")
    parser.addoption(
        "--rotation", type=int, help="which variants to run (by default the commit decides)"
    )


def pytest_configure(config):
    for text in (
        "every_platform: it depends on the platform, so its platforms do not rotate",
        "rotates(*parameters): run it with one value of these parameters, as with platforms",
        "occasional: it is slow and no contract, so it runs in one rotation of three",
    ):
        config.addinivalue_line("markers", text)
    given = getattr(config, "workerinput", {}).get("rotation", config.getoption("rotation"))
    config.stash[ROTATION] = _rotation_of_commit(config.rootpath) if given is None else given


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["rotation"] = node.config.stash[ROTATION]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Runs last, so that a variant that was asked for by its id or with `-k` is the one kept."""
    if config.getoption("all_variants"):
        return
    cases = defaultdict(list)
    for item in items:
        cases[_case_of(item)].append(item)
    are_named = config.getoption("keyword") or any("::" in argument for argument in config.args)
    kept = set()
    for variants in cases.values():
        turn = zlib.crc32(variants[0].nodeid.encode()) + config.stash[ROTATION]
        if are_named or not variants[0].get_closest_marker("occasional"):
            kept.add(variants[turn % len(variants)])
        elif turn % 3 == 0:
            kept.add(variants[turn // 3 % len(variants)])
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("all_variants"):
        terminalreporter.line(
            f"To run the same variants again: --rotation {config.stash[ROTATION]}"
        )


def _case_of(item):
    """The test, and those of its parameters that do not rotate."""
    rotating = {name for mark in item.iter_markers("rotates") for name in mark.args}
    if not item.get_closest_marker("every_platform"):
        rotating.add("chat_platform")
    given = item.callspec.params if hasattr(item, "callspec") else {}
    if rotating.isdisjoint(given):
        return item.nodeid, ()
    fixed = tuple(id(value) for name, value in given.items() if name not in rotating)
    return item.nodeid.partition("[")[0], fixed


def _rotation_of_commit(root):
    """Below 60, which any number of variants up to six divides."""
    head = subprocess.run(("git", "rev-parse", "HEAD"), cwd=root, capture_output=True, check=False)
    return zlib.crc32(head.stdout) % 60
