"""A new SQLite database of a scenario's is a copy of one that has been migrated already."""

import os
import shutil

import pytest

from storage import sqlite


@pytest.fixture(scope="session")
def migrated_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "crewline.db"
    sqlite.connect(path).close()
    return path


@pytest.fixture(autouse=True)
def copied_database(request, starts_cold):
    if starts_cold or "chat" not in request.fixturenames:
        yield
        return
    template, upgraded = request.getfixturevalue("migrated_database"), sqlite.upgraded

    def copy_if_new(path):
        if not os.path.lexists(path):
            shutil.copy(template, path)
        return upgraded(path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite, "upgraded", copy_if_new)
        yield
