"""Commands that set how the bot behaves in one chat."""

from bot.base.roles import Role
from bot.base.translations import Language, Markdown, code
from bot.config.bots import DmMode, Mention, WhenBusy
from bot.core.commands import Category, Changes, Reply, command
from bot.core.posts import limits_of
from bot.core.refusals import Refusal
from bot.router import routing
from bot.router.admission import check_agent, when_busy
from bot.router.arguments import Text
from bot.router.call import Call
from bot.router.hooks import TAKES_AGENT_CHOICE
from bot.sessions import lifecycle
from storage import chats
from storage.tables import ChatSettings

MAX_INSTRUCTIONS = 4000


def _editable(call: Call, thread: str | None = None) -> ChatSettings:
    return chats.editable(call.tx.db, call.place.bot, call.place.chat, thread)


@command("agent", Category.AGENT, role=Role.MEMBER, changes=Changes.CHOICE)
def agent(call: Call, name: str = "") -> Reply:
    """Show the agents, or switch to one, which starts a new session."""
    known = call.tx.config.agents
    names = Markdown(", ".join(map(code, known)))
    if not name:
        return call.i18n.markdown("reply.agents", agent=call.agent, names=names)
    if not (
        found := next((candidate for candidate in known if candidate.lower() == name.lower()), None)
    ):
        raise Refusal("unknown_agent", name=name, names=names)
    check_agent(call, found)
    for take in call.tx.registry.listeners(TAKES_AGENT_CHOICE):
        if reply := take(call, found):
            return reply
    chosen = _editable(call, call.choice_thread)
    chosen.agent, chosen.model = found, None
    others = [
        session
        for session in (call.latest, *call.guests_sessions)
        if session and session.agent != found
    ]
    lifecycle.close_all(call.tx, others, call.sender.id, state="replaced")
    return call.i18n.markdown("reply.agent", agent=found)


@command("instructions", Category.AGENT, role=Role.MEMBER, changes=Changes.CHAT)
def instructions(call: Call, text: Text = "") -> Reply:
    """Show or set what the agent is always told in this chat. `off` removes it."""
    if len(text) > MAX_INSTRUCTIONS:
        raise Refusal("instructions_too_long", limit=MAX_INSTRUCTIONS)
    if text:
        call.require(Role.MEMBER)  # Whoever `command_roles` lets in: members' turns are told this.
        _editable(call).instructions = "" if text.lower() == "off" else text
    if current := call.tx.settings(call.place).instructions:
        return call.i18n.markdown("reply.instructions", text=current)
    return call.i18n.markdown("reply.no_instructions")


@command("reply-mode", Category.CHAT, role=Role.MEMBER, changes=Changes.CHAT)
def reply_mode(call: Call, mode: DmMode | None = None, mention: Mention | None = None) -> Reply:
    """Show or set where sessions live in this chat, and when a mention is needed."""
    is_direct = bool(call.message and call.message.is_direct)
    if mode == "group" and not is_direct:
        raise Refusal("only_in_direct")
    if mode == "thread" and not limits_of(call.tx, call.place.bot).has_threads:
        raise Refusal("no_threads")
    if mode:
        chosen = _editable(call)
        chosen.mode, chosen.mention = mode, mention or chosen.mention
    policy = routing.policy_of(call.tx, call.place, is_direct=is_direct)
    keys = [f"mode.{policy.mode}", *([] if is_direct else [f"mention.{policy.mention}"])]
    return " ".join(map(call.i18n.markdown, keys))


@command("when-busy", Category.CHAT, role=Role.MEMBER, changes=Changes.CHAT)
def set_when_busy(call: Call, choice: WhenBusy | None = None) -> Reply:
    """Show or set what a message does in this chat while a turn is running."""
    if choice:
        _editable(call).when_busy = choice
    return call.i18n.markdown(f"when_busy.{when_busy(call)}")


@command("language", Category.CHAT, role=Role.MEMBER)
def language(call: Call, choice: Language) -> Reply:
    """Set the language that the bot speaks in this chat."""
    _editable(call).language = choice
    return call.i18n.markdown("reply.language")
