"""A session's checkout, as a stored job needs it to reach the host."""

from typing import Self, TypeVar

from msgspec import Struct

from bot.base.secret_forms import STAND_IN
from bot.core.gateway import Gateway
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link import publishing, repository
from bot.link.environment import FOR_GITHUB, pick
from bot.sessions import lifecycle, session_config
from storage.tables import Session

T = TypeVar("T")


class Worksite(Struct, frozen=True):
    host: str
    session: str
    workspace: str
    """Its name in bot.yaml, or the path of a repository under a root."""
    spec: link.WorkspaceSpec

    @classmethod
    def of(cls, tx: Transaction, session: Session) -> Self:
        if not (spec := lifecycle.checkout_of(session)):
            raise Refusal("no_workspace")
        return cls(
            session.host, session.id, session_config.workspace_name(tx.config, session), spec
        )

    async def perform(
        self,
        gateway: Gateway,
        key: str,
        action: publishing.Action | repository.Action,
        answer: type[T],
        login: publishing.GitLogin | None = None,
    ) -> T:
        """Have the host carry out an action. It does so once for each `key`. Raises `Failed`."""
        if login and gateway.config.mask.text(login.password) != STAND_IN:
            gateway.config.mask.add([login.password])  # An app's token is made while we run.
        env = pick(gateway.config.environ, FOR_GITHUB) if self.host == link.LOCAL else {}
        call = link.OnRepository(self.session, self.spec, action, env, login)
        found: T = await gateway.hosts[self.host].request(key, call, answer, None)
        return found
