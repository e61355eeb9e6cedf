"""Opens the one connection to PostgreSQL, which is never made again."""

from typing import Any, NoReturn

import psycopg
from psycopg.abc import Buffer
from psycopg.types.numeric import FloatLoader
from psycopg.types.string import StrDumperUnknown, TextLoader
from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from storage.errors import StorageError, Unreachable

SILENCE = 5
"""Seconds after which the server ends the connection of a leader that says nothing."""
OLDEST = 14
_NUL = "\ufdd0"
"""Stands in for NUL, which a text column cannot hold. Unicode keeps it for such use."""
_SOCKET = {
    "connect_timeout": 5,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": SILENCE * 1000,
}


class _TextIn(StrDumperUnknown):
    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", _NUL))


class _TextOut(TextLoader):
    def load(self, data: Buffer) -> str:
        return str(data, "utf-8").replace(_NUL, "\0")


class _Number(FloatLoader):
    """Loads the sum of a column of large integers, which would otherwise be a `Decimal`."""

    def load(self, data: Buffer) -> Any:
        return super().load(data) if b"." in bytes(data) else int(data)


def connect(url: str) -> Connection:
    try:
        defaults = {**_SOCKET, "application_name": "crewline", "client_encoding": "utf8"}
        given = psycopg.conninfo.conninfo_to_dict(url)
        driver = psycopg.connect(psycopg.conninfo.make_conninfo(**defaults | given))  # type: ignore[arg-type]
    except psycopg.Error as error:
        raise _explained(error) from None
    if problem := _server_problem(driver):
        driver.close()
        raise StorageError(problem)
    try:
        for setting in ("idle_session_timeout", "idle_in_transaction_session_timeout"):
            driver.execute(f"SET {setting} = '{SILENCE}s'".encode())
        driver.execute("SET lock_timeout = '2s'")
        driver.commit()
    except psycopg.Error as error:
        driver.close()
        raise _explained(error) from None
    driver.adapters.register_dumper(str, _TextIn)
    driver.adapters.register_loader("numeric", _Number)
    for name in ("text", "varchar"):
        driver.adapters.register_loader(name, _TextOut)
    # SQLAlchemy would connect anew without a word, and without the lock.
    only = iter([driver])
    engine = create_engine(
        "postgresql+psycopg://",
        creator=lambda: next(only, None) or _refuse(),
        poolclass=NullPool,
        hide_parameters=True,
    )
    try:
        return engine.connect()
    except DBAPIError as error:
        raise _explained(error.orig) from None


def _refuse() -> NoReturn:
    raise psycopg.OperationalError("the connection was lost")


def _server_problem(driver: psycopg.Connection[Any]) -> str | None:
    if (version := driver.info.server_version // 10_000) < OLDEST:
        return f"the server runs PostgreSQL {version}; Crewline needs {OLDEST} or later"
    if (encoding := driver.info.parameter_status("server_encoding")) != "UTF8":
        return (
            f"the database's encoding is {encoding}; make one with: createdb -E UTF8 -T template0"
        )
    return None


def _explained(error: BaseException | None) -> StorageError:
    """Classify a failure to connect by its text, since the driver gives no code."""
    said = " ".join(str(error).partition("\n")[0].split())
    if isinstance(error, psycopg.ProgrammingError):  # It would quote the URL, password and all.
        return StorageError("`database` is not a URL that PostgreSQL's client can read")
    lasting = ("authentication failed", "does not exist", "no password", "pg_hba", "permission")
    kind = StorageError if any(phrase in said for phrase in lasting) else Unreachable
    return kind(f"cannot use PostgreSQL: {said}")
