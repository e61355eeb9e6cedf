"""After a pull request is merged or closed: says so, and tidies up what no longer holds work."""

import logging

from bot.base.codec import decode
from bot.base.translations import code
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.features.pull_requests.following import tracking
from bot.features.pull_requests.following.state import Followed
from bot.features.pull_requests.forges.errors import ForgeError
from bot.link import messages as link
from bot.link import publishing
from bot.sessions import lifecycle
from connectors.card import Card
from storage import turns
from storage.tables import Session

log = logging.getLogger(__name__)


def end(followed: Followed) -> None:
    tx, row, pull, i18n = followed.tx, followed.row, followed.seen.pull, followed.i18n
    had_round = bool(followed.progress.round and followed.progress.round.stage != "answering")
    row.state, row.ended_at = pull.state, tx.now
    if pull.state != "merged":
        followed.progress.decided_by = None
    tracking.let_go(followed, row.opener)
    values = {"name": followed.name, "target": code(pull.target), "branch": code(pull.head.branch)}
    said = [i18n.markdown(f"pull.{pull.state}", **values)]
    session = followed.session
    is_open = bool(session and session.state == "open")
    is_done = session and is_open and not (had_round or _has_gone_on(followed, session))
    if is_open:
        said.append(i18n.markdown("pull.session_ended" if is_done else "pull.session_kept"))
    posts.say(tx, followed.place, Card(text=" ".join(said)))
    if session and is_done:
        lifecycle.close(tx, session, row.opener, state="replaced")
    if pull.state == "merged":
        schedule(tx, DeleteBranch(row.id))


def _has_gone_on(followed: Followed, session: Session) -> bool:
    """Whether a session is at work, or has changed files since its last push."""
    db, pushed_at = followed.tx.db, followed.progress.pushed_at
    later = (
        turn for turn in turns.of_session(db, session.id) if (turn.started_at or 0) > pushed_at
    )
    changes = (decode(turn.result or b"{}", link.Result).changes for turn in later)
    has_changed = any(changed and changed.count for changed in changes)
    return bool(session.goal or turns.unfinished(db, session.id) or has_changed)


class DeleteBranch(Job, frozen=True, tag="pull_delete_branch"):
    """Deletes a merged branch that the bot has made, unless someone has pushed to it since."""

    pull_request: str

    deadline = 1800.0

    async def run(self, gateway: Gateway, key: str) -> Completion:
        remote = await tracking.look_up(gateway, self.pull_request)
        if not (remote and remote.site and remote.pull.head.branch.startswith("crewline/")):
            return self.end
        pull = remote.pull
        try:
            forge = await remote.forge(gateway)
            is_fork = pull.head.repository.lower() != remote.repository.name.lower()
            url = await forge.clone_url(pull.head.repository) if is_fork else None
            fetch = publishing.Fetch((f"refs/heads/{pull.head.branch}",), url)
            login = await forge.git_login()
            fetched = await remote.site.perform(gateway, key, fetch, publishing.Fetched, login)
            if fetched.commits == (pull.commit,):
                await forge.delete_branch(pull.head)
        except (ForgeError, link.Failed) as error:
            log.warning("The branch %s was not deleted: %s", pull.head.branch, error)
        return self.end
