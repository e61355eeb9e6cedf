"""Opening a database file: what is refused stays as it was, and an upgrade has a way back."""

import shutil
import sqlite3
import stat
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from storage import schema, sqlite
from storage.errors import StorageError


def run(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return [db.execute(statement).fetchall() for statement in statements][-1]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    sqlite.connect(path := tmp_path_factory.mktemp("made") / "db").close()
    return path


def at_revision(path, revision):
    engine = create_engine(f"sqlite:///{path}")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(schema.MIGRATIONS))
        command.upgrade(config, revision)
    engine.dispose()
    return path


@pytest.fixture
def old(tmp_path):
    run(at_revision(tmp_path / "db", "0001"), "INSERT INTO mutes VALUES ('load', NULL)")
    return tmp_path / "db"


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def overwrite_root(path, name):
    [(page,)] = run(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{name}'")
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def from_the_future(path):
    run(path, "PRAGMA journal_mode=DELETE", "UPDATE alembic_version SET version_num = '9999'")


FAULTS = {
    "newer": (from_the_future, "a newer Crewline"),
    "foreign": (lambda path: run(path, "DROP TABLE alembic_version"), "another program's"),
    "text": (lambda path: path.write_text("not a database " * 100), "damaged"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:-8192]), "damaged"),
    "table": (lambda path: overwrite_root(path, "turns"), "damaged"),
    "index": (lambda path: overwrite_root(path, "ix_turns_session"), "damaged"),
    "full-text index": (lambda path: overwrite_root(path, "turn_index_fts_idx"), "damaged"),
    "only a log": (
        lambda path: (path.write_bytes(b""), sqlite.log_of(path).write_text("commits")),
        "damaged",
    ),
}


@pytest.mark.parametrize("checked_whole", [0, sqlite.CHECKED_WHOLE])
@pytest.mark.parametrize("fault", FAULTS)
def test_an_unfit_database_is_refused_untouched(made, tmp_path, monkeypatch, fault, checked_whole):
    monkeypatch.setattr(sqlite, "CHECKED_WHOLE", checked_whole)
    shutil.copy(made, path := tmp_path / "db")
    sqlite.connect(path).close()
    spoil, reason = FAULTS[fault]
    spoil(path)
    before = files_in(tmp_path)
    with pytest.raises(StorageError, match=reason):
        sqlite.connect(path)
    assert files_in(tmp_path) == before


def test_the_log_of_a_newer_version_that_crashed_is_read_and_left(made, tmp_path):
    shutil.copy(made, live := tmp_path / "live")
    with closing(sqlite3.connect(live, isolation_level=None)) as db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
        shutil.copy(live, path := tmp_path / "db")
        shutil.copy(sqlite.log_of(live), sqlite.log_of(path))
    before = files_in(tmp_path)
    with pytest.raises(StorageError, match="a newer Crewline"):
        sqlite.connect(path)
    assert files_in(tmp_path).items() >= before.items()


def test_an_upgrade_is_backed_up_first(old):
    sqlite.connect(old).close()
    [kept] = sqlite.copies_of(old).iterdir()
    assert (sqlite.examine(kept), sqlite.examine(old)) == ("0001", schema.revisions()[-1])
    assert run(kept, "SELECT kind FROM mutes") == run(old, "SELECT kind FROM mutes") == [("load",)]
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600


def test_without_a_backup_there_is_no_upgrade(old):
    sqlite.copies_of(old).touch()
    before = files_in(old.parent)
    with pytest.raises(StorageError, match="not upgraded"):
        sqlite.connect(old)
    assert files_in(old.parent) == before


def test_turns_of_an_older_release_are_charged_to_their_sessions_agent(tmp_path):
    path = at_revision(tmp_path / "db", "0012")
    session = "'s', 'b', 'c', 'open', '', 'codex', 'codex', 'ask', '', '', 'local', 0, 0, 1"
    run(
        path,
        "INSERT INTO sessions (id, bot, chat, state, title, agent, driver, permissions, rules, "
        f"commands, host, is_exclusive, is_fork, created_at) VALUES ({session})",
        "INSERT INTO turns (id, session_id, state, position, has_files, is_editable, origin, "
        "asker, role, day, prompt, context, tokens, created_at, started_at, is_quiet) "
        "VALUES ('t', 's', 'done', 0, 0, 0, 'message', 'U1', 'owner', '', '', '', 7, 1, 1, 0)",
    )
    sqlite.connect(path).close()
    assert run(path, "SELECT agent, tokens, is_estimate FROM turns") == [("codex", 7, 0)]
