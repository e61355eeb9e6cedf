"""What a kind of flow declares, and what it decides with. Every `Struct` here is stored."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from bot.base.roles import Role
from bot.base.translations import Translator
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.registry import tag_of
from bot.core.transaction import Transaction
from bot.link import repository as repo
from bot.link.messages import Permissions
from bot.router.call import Call
from bot.sessions import session_config
from connectors.card import Quote, Tone
from storage.tables import Session, Turn
from storage.tables.askers import Origin
from storage.tables.flows import Flow


class Trouble(Struct, frozen=True):
    said: str
    """One line, in the chat's language."""
    output: str = ""


class FlowStep(Struct, kw_only=True):
    """A turn, a request to the session's host (`action`), or work of the plan's (`is_own`)."""

    name: str
    """The card says `doing.NAME` of the catalogue."""
    session: str
    action: repo.Action | None = None
    is_own: bool = False
    only_waits: bool = False
    """It is none of the three, and lasts until the plan takes it away."""
    prompt: str = ""
    context: str = ""
    mode: Permissions | None = None
    """The loosest mode that its turn may have."""
    goes_last: bool = False
    """Whether later messages to its session go first."""
    part: int = 0
    """The plan's own number for what the step belongs to."""
    key: str = ""
    """Once it is launched: the turn's source, or the request's id."""
    trouble: Trouble | None = None
    """Set if it did not end well. Only a person's Continue takes it further."""


class Outcome(Struct, frozen=True):
    name: str
    """The card's status is `outcome.NAME` of the catalogue."""
    tone: Tone
    said: str
    """The text of the outcome, in Markdown."""


class Progress(Struct, kw_only=True):
    """The part of a flow's state that all kinds have."""

    touched_at: float
    """When a person last acted on it."""
    steps: list[FlowStep] = []
    launched: int = 0
    sources: list[str] = []
    forgiven: tuple[int, float] = (0, 0)
    """The tokens and dollars spent when a person last let it pass its cap."""
    notice: Trouble | None = None
    """A problem that is shown until the next click."""
    outcome: Outcome | None = None
    decided_by: str | None = None
    """The person whose click or Stop decided the outcome."""
    pressed: tuple[str, str, str] | None = None
    """The last click that counted: `launched` as its button had it, the person, and the label."""
    is_shared: bool = False
    """Someone who is no owner has moved it on, so its later turns are confined."""
    is_quiet: bool = False
    """It has no card until its plan clears this."""
    is_outdated: bool = False
    """It came out of a backup, so its card may show a later state, and is left alone."""


@dataclass(frozen=True, slots=True)
class Choice:
    """A button. A click counts only while the flow still offers it."""

    name: str
    label: str
    style: Literal["default", "primary", "danger"] = "default"
    is_lasting: bool = False
    """Whether it stays valid at every step. Others go stale when a further step is launched."""
    gate: Literal["flow", "flow_diff", "merge", "pr"] = "flow"
    """The button that handles it, and whose role it needs."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FlowView:
    title: str
    waits_for: str = ""
    """The status while no step is under way."""
    text: str = ""
    quote: Quote | None = None
    choices: tuple[Choice, ...] = ()
    diff: repo.Compare | None = None
    """The change that the choices are about. The card offers it behind a Diff button."""
    can_stop: bool = True
    can_continue: bool = True
    """False if the plan has choices of its own for a held step."""
    doing: str = ""
    """The status while steps are under way, if not their own."""


class Plan(Struct, kw_only=True):
    """A kind of flow, and one flow's own state. A method that raises `Refusal` changes nothing.

    A subclass gives a `tag`. The tag, the fields and the steps' names are stored, so they stay.
    """

    def begin(self, run: "FlowRun") -> None:
        raise NotImplementedError

    def view(self, run: "FlowRun") -> FlowView:
        raise NotImplementedError

    def is_running(self, run: "FlowRun") -> bool:
        """Whether it goes on without a person."""
        return bool(run.under_way)

    def origin(self) -> Origin:
        """What its turns are said to come from."""
        return Origin(tag_of(type(self)))

    def asker_role(self) -> Role | None:
        """The role of an asker that is not a person. A person has their current rights."""
        return None

    def bind(self, turn: Turn) -> None:
        """Restrict a turn that is about to be queued to less than the flow's asker may do."""

    def on_turn(self, run: "FlowRun", step: FlowStep, turn: Turn) -> None:
        """The step's turn is done."""

    def on_answer(self, run: "FlowRun", step: FlowStep, answer: repo.Answer) -> None:
        """The host has answered the step's request."""

    async def perform(self, gateway: Gateway, step: FlowStep) -> object:
        """Do a step of the plan's own, outside any transaction. It must be safe to repeat.

        Changes to the plan are lost here, so return what `on_result` needs. A `Refusal` or a
        `Failed` is the step's trouble.
        """
        raise NotImplementedError

    def on_result(self, run: "FlowRun", step: FlowStep, result: object) -> None:
        """`perform` has returned."""

    def on_trouble(self, run: "FlowRun", step: FlowStep, trouble: Trouble) -> None:
        """The step waits for Continue, unless it is dropped here."""

    def on_choice(self, run: "FlowRun", name: str, call: Call) -> None:
        """A person clicked one of the view's choices."""

    def on_wake(self, run: "FlowRun") -> None:
        """Something that it may be waiting for has changed. See `engine.wake`."""

    def on_wait(self, run: "FlowRun") -> None:
        """A move has left no step under way. It must not add one."""

    def person_to_tell(self, run: "FlowRun") -> str | None:
        """Who is mentioned when it has halted or ended after a long time."""
        return run.flow.asker

    def on_end(self, run: "FlowRun") -> None:
        """Release what the flow holds. Its steps have been ended already."""


@dataclass(frozen=True, slots=True)
class FlowRun:
    """One flow as loaded in a transaction, with the methods by which its plan acts."""

    tx: Transaction
    flow: Flow
    plan: Plan
    progress: Progress
    dropped: list[FlowStep] = field(default_factory=list)

    @property
    def place(self) -> Place:
        return Place.of(self.flow)

    @property
    def i18n(self) -> Translator:
        return self.tx.i18n(self.place)

    @property
    def under_way(self) -> list[FlowStep]:
        return [step for step in self.progress.steps if not step.trouble]

    def session(self, session_id: str) -> Session:
        return self.tx.db.get_one(Session, session_id)

    def ask(
        self, name: str, session: str, prompt: str, context: str = "", *, goes_last: bool = False
    ) -> None:
        """Queue a turn, with the rights and the budget that the flow's asker has now."""
        self.progress.steps.append(
            FlowStep(
                name=name, session=session, prompt=prompt, context=context, goes_last=goes_last
            )
        )

    def request(self, name: str, session: str, action: repo.Action) -> None:
        self.progress.steps.append(FlowStep(name=name, session=session, action=action))

    def perform(self, name: str, session: str) -> None:
        """Have the plan's `perform` called, for work that is neither an agent's nor a host's."""
        self.progress.steps.append(FlowStep(name=name, session=session, is_own=True))

    def check(self, session: str, commit: str | None = None) -> bool:
        """Request the workspace's `check`, as the step "checking". False if bot.yaml has none."""
        workspace = session_config.workspace_of(self.tx.config, self.session(session))
        if not (workspace and workspace.check):
            return False
        action = repo.Check(workspace.check, workspace.check_timeout, commit)
        self.request("checking", session, action)
        return True

    def drop(self, step: FlowStep) -> None:
        """Forget a step, and end it if it is under way."""
        self.progress.steps.remove(step)
        self.dropped.append(step)

    def end(self, name: str, tone: Tone, said: str = "") -> None:
        self.progress.outcome = Outcome(name, tone, said)
