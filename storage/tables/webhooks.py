"""The table that keeps a signed webhook from running twice."""

from sqlmodel import Field

from storage.tables.row import Row


class SignedBody(Row, table=True):
    """A webhook's body that has run. Its signature never expires, so neither does this row."""

    __tablename__ = "signed_bodies"

    asker: str = Field(primary_key=True)
    digest: str = Field(primary_key=True)
    turn_id: str
    """Or the id of a workflow's run. Either may have been deleted since."""
