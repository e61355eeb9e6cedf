"""A scenario's new SQLite database is a copy of a migrated one, whose compiled SQL it shares."""

import os
import shutil

import pytest

from storage import sqlite


class Template:
    def __init__(self, path):
        self._path = path
        self._upgraded = sqlite.upgraded
        self._compiled = {}
        with sqlite.connect(path) as connection:
            self._dialect = connection.dialect

    def upgraded(self, path):
        if not os.path.lexists(path):
            shutil.copy(self._path, path)
        connection = self._upgraded(path)
        connection.dialect = self._dialect  # It is a part of each key in the cache.
        return connection.execution_options(compiled_cache=self._compiled)


@pytest.fixture(scope="session")
def database_template(tmp_path_factory):
    return Template(tmp_path_factory.mktemp("template") / "crewline.db")


@pytest.fixture(autouse=True)
def copied_database(request, starts_cold):
    with pytest.MonkeyPatch.context() as patch:
        if "chat" in request.fixturenames and not starts_cold:
            template = request.getfixturevalue("database_template")
            patch.setattr(sqlite, "upgraded", template.upgraded)
        yield
