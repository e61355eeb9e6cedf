"""Choosing a workspace, from a card or by name. The host looks under the roots."""

from collections.abc import Collection, Iterable
from pathlib import Path

from bot.base.codec import decode, encode
from bot.base.translations import Markdown, code, one_line
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.router import failed_changes, late_presses
from bot.router.call import Call
from bot.sessions import choices, lifecycle, placement, queue
from bot.sessions.failures import failure_card
from connectors.card import MAX_BUTTONS, MAX_LABEL, Button, Card, Status
from connectors.model import Person
from storage import chats, sessions, turns
from storage.tables import Picker, Session

DEADLINE = 20.0
MAX_NAMED = 100

Choices = dict[str, link.WorkspaceSpec]


def offer(call: Call, wanted: str = "") -> None:
    """Pick `wanted`, or with no name show the card. The person's next message waits for it."""
    search = FindWorkspaces(call.place, call.sender, call.home.thread, call.choice_thread, wanted)
    schedule(call.tx, search, call.requester, holds=True)


def click(call: Call, picker_id: str, number: int) -> None:
    tx = call.tx
    if not (picker := tx.db.get(Picker, picker_id)):
        late = late_presses.from_audit(call, "pick workspace", picker_id, "late_chosen")
        raise late or Refusal("stale_picker")
    call = call.living_at(Place(call.place.bot, call.place.chat, picker.home_thread))
    name, found = list(decode(picker.choices, Choices).items())[number]
    is_same_session = picker.session_id == _first_session(call)
    if not (is_same_session and (spec := choices.as_configured(tx.config, name, found))):
        raise Refusal("stale_picker")
    tx.db.delete(picker)
    tx.audit(call.place, call.sender.id, "pick workspace", f"{picker.id} {name}")
    card = Card(text=_pick(call, picker.choice_thread, name, spec))
    posts.show(tx, call.place, f"picker-{picker.id}", card)


def assign(call: Call, waiting: Iterable[Session], name: str, spec: link.WorkspaceSpec) -> None:
    """Give a workspace to sessions that have none, and let their turns start."""
    tx = call.tx
    for session in waiting:
        placement.to_workspace(tx, session, placement.name_of(name, spec), call.sender.id)
        lifecycle.set_workspace(session, name, spec)
        for turn in turns.unfinished(tx.db, session.id):
            queue.wait_or_start(tx, turn)


class FindWorkspaces(Job, frozen=True, tag="search"):
    place: Place
    sender: Person
    home_thread: str | None
    choice_thread: str | None
    wanted: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        config = gateway.config
        found: Choices = {name: workspace.spec for name, workspace in config.workspaces.items()}
        failure = None
        if config.repos.roots and self.wanted not in found:
            roots, avoid = map(str, config.repos.roots), map(str, config.private_paths)
            search = link.FindRepositories(tuple(roots), tuple(avoid))
            try:
                repositories: Choices = await gateway.hosts.local.request(
                    key, search, Choices, DEADLINE
                )
            except link.Failed as error:
                repositories, failure = {}, error.failure
            for name, spec in repositories.items():
                # Under a second name, a workspace would lose its rules and its approvers.
                if not any(
                    _overlap(spec.path, workspace.path) for workspace in config.workspaces.values()
                ):
                    found.setdefault(name, config.repos.spec_of(spec))
        return lambda tx: self._end(tx, found, failure)

    def _end(self, tx: Transaction, found: Choices, failure: link.Failure | None) -> None:
        if self.place.bot not in tx.bots:
            return
        home = Place(self.place.bot, self.place.chat, self.home_thread)
        call = Call.at(tx, self.place, self.sender).living_at(home)
        if failure:
            posts.say(tx, self.place, failure_card(tx, self.place, failure))
        if not self.wanted:
            _show(call, self.choice_thread, found)
        elif name := _match(self.wanted, found):
            picked = _pick(call, self.choice_thread, name, found[name])
            posts.say(tx, self.place, picked)
        else:
            unknown = call.i18n.markdown("repo.unknown", name=one_line(self.wanted, 80))
            self._report(tx, Card(text=unknown))

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        if self.wanted:
            self._report(tx, failure_card(tx, self.place, failure))
        return bool(self.wanted)

    def _report(self, tx: Transaction, why: Card) -> None:
        change = failed_changes.Change(self.sender.id, "repo", self.choice_thread)
        failed_changes.report(tx, self.place, change, why)


def _overlap(found: str, configured: Path) -> bool:
    return Path(found).is_relative_to(configured) or configured.is_relative_to(found)


def _match(wanted: str, names: Collection[str]) -> str | None:
    plain = wanted.strip("\"'“”‘’`").casefold()
    return wanted if wanted in names else next((n for n in names if n.casefold() == plain), None)


def _first_session(call: Call) -> str | None:
    return next((session.id for session in call.open_sessions), None)


def _show(call: Call, choice_thread: str | None, found: Choices) -> None:
    i18n, names = call.i18n, list(found)
    picker = Picker(
        session_id=_first_session(call),
        home_thread=call.home.thread,
        choice_thread=choice_thread,
        choices=encode({name: found[name] for name in names[:MAX_BUTTONS]}),
    )
    call.tx.db.add(picker)
    buttons = tuple(
        Button(label=one_line(name, MAX_LABEL), action=f"repo:{picker.id}:{number}")
        for number, name in enumerate(names[:MAX_BUTTONS])
    )
    others = Markdown(", ".join(map(code, names[MAX_BUTTONS:MAX_NAMED])))
    card = Card(
        status=Status(label=i18n.plain("repo.title"), tone="attention"),
        text=i18n.markdown("repo.others", names=others) if others else "",
        buttons=buttons,
    )
    posts.show(call.tx, call.place, f"picker-{picker.id}", card)


def _pick(call: Call, choice_thread: str | None, name: str, spec: link.WorkspaceSpec) -> str:
    tx, here = call.tx, (*call.open_sessions, *call.guests_sessions)
    chosen = chats.editable(tx.db, call.place.bot, call.place.chat, choice_thread)
    chosen.workspace, chosen.checkout = name, encode(spec)
    waiting = sessions.without_workspace(tx.db, call.place.bot, call.place.chat)
    waiting = [one for one in waiting if one.thread == call.home.thread or choice_thread is None]
    assign(call, waiting, name, spec)
    elsewhere = [session for session in here if session.workspace != name]
    lifecycle.close_all(tx, elsewhere, call.sender.id, state="replaced")
    return call.i18n.markdown("repo.switched" if elsewhere else "repo.picked", name=name)
