"""What becomes of followed pull requests in a backup that is restored."""

from msgspec.structs import replace
from sqlmodel import Session as Db

from bot.base.codec import decode, encode
from bot.features.pull_requests.following.state import Progress
from storage import pull_requests


def skip_the_past(db: Db, now: float) -> None:
    """What has happened since a backup may have been acted on already."""
    for row in pull_requests.all_open(db):
        progress = decode(row.progress, Progress)
        row.progress = encode(
            replace(progress, round=None, halt=None, is_merging=False, skips="all")
        )
        for event in pull_requests.waiting_events(db, row.id):
            event.body = None
