import gc

pytest_plugins = [
    "bot.testing.plugin",
    "tests.harness.databases",
    "tests.harness.processes",
    "tests.harness.rotation",
]


def pytest_collection_finish() -> None:
    """All that is loaded by now lasts as long as the run, so the collector need not look at it."""
    gc.freeze()
