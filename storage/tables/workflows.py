"""The workflows that owners have saved from a chat."""

from sqlmodel import Field

from storage.tables.row import Row


class SavedWorkflow(Row, table=True):
    __tablename__ = "saved_workflows"

    name: str = Field(primary_key=True)
    text: str
    """The YAML that the owner read."""
    bot: str
    """The bot on whose platform `saved_by` is a person's id."""
    saved_by: str
    saved_at: float
