pytest_plugins = [
    "bot.testing.plugin",
    "tests.harness.databases",
    "tests.harness.processes",
    "tests.harness.rotation",
]
