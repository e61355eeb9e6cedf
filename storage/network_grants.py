"""Queries on the hosts that owners have allowed."""

from sqlalchemy import bindparam, or_
from sqlmodel import Session as Db
from sqlmodel import col

from storage.prepared import Lookup
from storage.tables.network_grants import NetworkGrant

_OF = Lookup(
    NetworkGrant,
    or_(
        col(NetworkGrant.session_id) == bindparam("session"),
        col(NetworkGrant.workspace) == bindparam("workspace"),
    ),
    order=[NetworkGrant.at],
)
_EVERY = Lookup(NetworkGrant)


def of(db: Db, session: str | None, workspace: str | None) -> list[NetworkGrant]:
    return _OF.all(db, session=session, workspace=workspace)


def every(db: Db) -> list[NetworkGrant]:
    return _EVERY.all(db)
