import gc

pytest_plugins = [
    "bot.testing.plugin",
    "tests.harness.databases",
    "tests.harness.gitea",
    "tests.harness.github_conformance",
    "tests.harness.lark_conformance",
    "tests.harness.processes",
    "tests.harness.rotation",
    "tests.harness.slack_conformance",
    "tests.harness.telegram_conformance",
]

gc.set_threshold(10_000)  # As `crewline run` does, since most gateways run in this process.


def pytest_collection_finish() -> None:
    gc.freeze()  # What is loaded by now stays to the end, so no collection need look at it.
