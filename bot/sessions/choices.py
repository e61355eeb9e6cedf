"""What a new session starts with: its thread's choice, else its chat's, else bot.yaml's."""

from bot.base.codec import decode
from bot.config.model import Config
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link.messages import WorkspaceSpec
from storage import chats
from storage.tables import ChatSettings, Preference, Session

PLANNING = "planning"
"""The setting with which a person's next session begins with a plan."""


def agent(tx: Transaction, home: Place) -> str:
    chosen = (layer.agent for layer in _layers(tx, home) if layer.agent in tx.config.agents)
    return next(chosen, None) or tx.config.choose_agent()


def model(tx: Transaction, home: Place) -> str | None:
    """The chosen model. The chat's does not apply in a thread that chose another agent."""
    return next((layer.model for layer in _layers(tx, home) if layer.model or layer.agent), None)


def effort(tx: Transaction, home: Place, agent: str) -> str | None:
    rows = chats.preferences(tx.db, home.bot, home.chat)
    by_thread = {row.thread: row.value for row in rows if row.agent == agent}
    return by_thread.get(home.thread or "", by_thread.get(""))


def prefer(
    tx: Transaction, place: Place, agent: str, setting: str, value: str | None, *, person: str = ""
) -> None:
    """Store what a place's new sessions start with, or with `person`, only their next one."""
    where = {"bot": place.bot, "chat": place.chat, "thread": place.thread or ""}
    tx.db.merge(Preference(**where, person=person, agent=agent, setting=setting, value=value))


def for_next_session(
    tx: Transaction, place: Place, person: str, agent: str
) -> dict[str, str | None]:
    rows = chats.preferences(tx.db, place.bot, place.chat, person=person)
    return {row.setting: row.value for row in rows if row.agent == agent}


def forget_for_next_session(
    tx: Transaction, place: Place, person: str, agent: str, *settings: str
) -> None:
    for row in chats.preferences(tx.db, place.bot, place.chat, person=person):
        if row.agent == agent and row.setting in settings:
            tx.db.delete(row)


def use_up(tx: Transaction, place: Place, person: str, session: Session) -> None:
    """Give a session what the person who begins it has chosen in `place` for their next one."""
    if own := for_next_session(tx, place, person, session.agent):
        session.model = own.get("model", session.model)
        session.effort = own.get("effort", session.effort)
        session.is_planning |= PLANNING in own
        forget_for_next_session(tx, place, person, session.agent, *own)


def host(tx: Transaction, home: Place) -> str | None:
    return next((layer.host for layer in _layers(tx, home) if layer.host), None)


def workspace(
    tx: Transaction, home: Place, name: str | None = None
) -> tuple[str, WorkspaceSpec] | None:
    """The workspace with this name, or else the chosen one. None if someone has to pick."""
    config = tx.config
    for layer in _layers(tx, home):
        if layer.workspace and layer.checkout and name in (None, layer.workspace):
            found = decode(layer.checkout, WorkspaceSpec)
            if spec := as_configured(config, layer.workspace, found):
                return layer.workspace, spec
    only = next(iter(config.workspaces)) if len(config.workspaces) == 1 else None
    name = name or config.default_workspace or only
    return (name, config.workspaces[name].spec) if name in config.workspaces else None


def has_workspace(tx: Transaction, home: Place) -> bool:
    """Whether someone has picked a workspace for this thread or chat. bot.yaml's does not count."""
    return any(layer.workspace for layer in _layers(tx, home))


def for_guest(tx: Transaction, home: Place) -> str:
    """A guest's workspace. Guests may not pick, so by default it is the first in bot.yaml."""
    chosen = workspace(tx, home)
    return chosen[0] if chosen else next(iter(tx.config.workspaces))


def as_configured(config: Config, name: str, found: WorkspaceSpec) -> WorkspaceSpec | None:
    """A workspace that was offered earlier, if bot.yaml still offers it."""
    if found.root:
        return config.repos.spec_of(found) if found.root in map(str, config.repos.roots) else None
    return config.workspaces[name].spec if name in config.workspaces else None


def inherit(tx: Transaction, parent: Place, child: ChatSettings) -> None:
    child.agent, child.model = agent(tx, parent), model(tx, parent)
    for name in tx.config.agents:
        if level := effort(tx, parent, name):
            prefer(tx, Place(child.bot, child.chat), name, "effort", level)
    child.host, chat = host(tx, parent), tx.settings(parent)
    child.language, child.instructions = chat.language, chat.instructions
    picked = next((layer for layer in _layers(tx, parent) if layer.workspace), chat)
    child.workspace, child.checkout = picked.workspace, picked.checkout


def _layers(tx: Transaction, home: Place) -> list[ChatSettings]:
    threads = (home.thread, None) if home.thread else (None,)
    return [chats.settings(tx.db, home.bot, home.chat, thread) for thread in threads]
