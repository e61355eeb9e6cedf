"""A state machine over the queue: the real functions, on a real database, in any order.

It plays the host, whose end of the link is all that is replaced, and the people.
"""

import asyncio
import json
import tempfile
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from sqlmodel import select

from bot.base.codec import decode
from bot.base.roles import Role
from bot.core.delivery.pending_message import Content
from bot.core.fleet import Fleet
from bot.core.places import Place
from bot.gateway.assembly import assemble
from bot.gateway.configuration import load
from bot.link import messages as link
from bot.link.peer import Peer
from bot.sessions import approvals, busy, card, follow_ups, lifecycle, queue
from bot.sessions.feature import FEATURE as SESSIONS
from bot.sessions.reports import Reports
from storage import outbox, turns
from storage.tables import Approval, Session, Turn
from storage.tables.askers import Origin
from storage.writer import Database

SLOTS = 2
ENDS = {"done", "failed", "stopped", "interrupted", "withdrawn"}
CONFIG = {
    "web": False,
    "max_running": SLOTS,
    "agents": {"steered": {"driver": "claude", "command": ["true"], "sandbox": False}},
    "workspaces": {"work": {"path": ".", "exclusive": False}},
    "bots": {"team": {"platform": "slack", "bot_token": "xoxb-made-up", "app_token": "xapp-up"}},
}

any_one = st.integers(0, 20)
chats = st.sampled_from("aaabc")
policies = st.sampled_from(["queue", "steer", "steer", "interrupt"])


def pick(items, number):
    return list(items)[number % len(items)]


class Host(Peer):
    """What a host knows. Commands that are sent while the link is down are lost."""

    def __init__(self):
        super().__init__(link.LOCAL)
        self.run = 0
        self.boot = "boot 0"
        self.is_cut = False
        """The link is down, and the gateway has not noticed yet."""
        self.running = {}
        """The steering messages that each turn was sent."""
        self.parked = set()
        """The turns that it was told to hold. Those that are not `running` have no agent."""
        self.stopping = set()
        self.known = set()
        self.started = []
        """What each new agent was started for: a turn, or the requests that it was parked for."""
        self.steered = []
        self.kept = []
        self.delivered = []

    is_away = False

    def send(self, command):
        match command if self.boot and not self.is_cut else None:
            case link.Start():
                assert command.boot == self.boot
                self.start(command)
            case link.Park() if command.turn in self.running:
                self.parked.add(command.turn)
            case link.Steer() if command.turn in self.running:
                if command.is_next(steers := self.running[command.turn]):
                    steers.append(command.message)
            case link.Stop():
                self.stopping.add(command.turn)
                if command.turn in self.parked:
                    self.running.pop(command.turn, None)

    def start(self, start):
        name, resumption = start.turn, start.resumption
        is_wanted = name in self.parked or (start.boot, name) not in self.known
        self.known.add((start.boot, name))
        self.parked.discard(name)
        if is_wanted and name not in self.running:
            self.running[name] = list(resumption.steered)
            self.started += [decided.approval for _, decided in resumption.decided] or [name]

    @property
    def working(self):
        return [name for name in self.running if name not in self.parked]

    def report(self, turn, body):
        seq = len(self.kept) + len(self.delivered)
        self.kept.append(link.Event(seq=seq, boot=f"boot {self.run}", turn=turn, body=body))


class Queue(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.loop, self.stack = asyncio.Runner(), AsyncExitStack()
        self.host = Host()
        self.sessions = {}
        self.turns = {}
        self.outcomes = {}
        self.lost = set()
        """The turns that a killed host took with it."""
        self.moved = set()
        """Those that a person sent ahead."""
        self.spent = Counter()
        """The tokens of the agents that were ended while their turns were parked."""

    @initialize()
    def open(self):
        async def build():
            folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
            (folder / "bot.yaml").write_text(json.dumps(CONFIG))
            database = await self.stack.enter_async_context(Database(folder / "db"))
            gateway = assemble(load(folder / "bot.yaml", {}), database, print, asyncio.Event())
            self.stack.push_async_callback(gateway.bots["team"].connector.aclose)
            SESSIONS.add_to(gateway.registry)
            return replace(gateway, hosts=Fleet(self.host, SLOTS))

        self.gateway = self.loop.run(build())
        self.reports = Reports(self.gateway, self.host.name)

    def teardown(self):
        with self.loop:
            try:
                if self.turns:
                    self.drain()
            finally:
                self.loop.run(self.stack.aclose())

    def drain(self):
        """Whatever has happened, a host that keeps finishing turns empties the queue."""
        self.connect()
        for name in self.having("preparing"):
            self.with_turn(name, self.release)
        self.hold_invariants()
        while self.host.working or self.having("parked"):
            if self.host.working:
                self.finish(0, "done", taken=9)
            else:
                self.answer_parked(0)
            self.connect()
            self.hold_invariants()
        assert not self.having(*turns.UNFINISHED)

    def transact(self, decide):
        async def run():
            result = await self.gateway.transact(decide)
            await asyncio.sleep(0)
            return result

        return self.loop.run(run())

    def with_turn(self, name, decide):
        self.transact(lambda tx: decide(tx, turns.get(tx.db, name)))

    def having(self, *states):
        return [name for name, turn in self.turns.items() if turn.state in states]

    @rule(chat=chats, burst=st.lists(st.tuples(policies, st.booleans()), min_size=1, max_size=4))
    def write(self, chat, burst):
        for policy, slow in burst:
            self.write_one(chat, policy, slow)

    @rule(chat=chats, is_agent_kept=st.booleans())
    def run_a_schedule_that_asks(self, chat, is_agent_kept):
        self.write_one(chat, "queue", slow=False, source="schedule:nightly")
        self.hold_invariants()
        if self.host.working:
            self.ask(-1)
        if not is_agent_kept and self.host.parked & self.host.running.keys():
            self.end_a_parked_agent(-1)

    def write_one(self, chat, policy, slow, source=None):
        def arrive(tx):
            if chat not in self.sessions:
                self.sessions[chat] = lifecycle.begin(tx, Place("team", chat), "").id
                tx.db.flush()
            turn = Turn(
                session_id=self.sessions[chat],
                state="preparing" if slow else "queued",
                origin=Origin.MESSAGE,
                source=source,
                asker="U1",
                role=str(Role.MEMBER),
                day=tx.today,
                thread=None,
                prompt="work",
                created_at=tx.now,
            )
            queue.enqueue(tx, turn)
            busy.on_arrival(tx, turn, policy)

        self.transact(arrive)

    def release(self, tx, turn):
        if turns.move(tx.db, turn, "queued"):
            queue.wait_or_start(tx, turn)
            busy.on_arrival(tx, turn, "steer")

    @precondition(lambda self: self.having("preparing"))
    @rule(which=any_one)
    def prepare(self, which):
        self.with_turn(pick(self.having("preparing"), which), self.release)

    @precondition(lambda self: self.turns)
    @rule(which=any_one)
    def press_stop(self, which):
        def stop(tx, turn):
            queue.stop(tx, turn, "U1")

        self.with_turn(pick(self.turns, which), stop)

    @precondition(lambda self: self.turns)
    @rule(which=any_one)
    def press_send_now(self, which):
        self.moved.add(name := pick(self.turns, which))
        self.with_turn(name, lambda tx, turn: busy.send_now(tx, turn, "U1"))

    @precondition(lambda self: self.having("interrupted"))
    @rule(which=any_one)
    def press_continue(self, which):
        def carry_on(tx, turn):
            if turn.session_id in self.sessions.values():
                follow_ups.add(tx, turn, Origin.CONTINUE, "Carry on.")

        self.with_turn(pick(self.having("interrupted"), which), carry_on)

    @precondition(lambda self: self.having("waiting", "parked"))
    @rule(which=any_one, verdict=st.sampled_from(["allowed", "denied", "expired"]))
    def decide(self, which, verdict):
        def decide(tx):
            approval = pick(tx.db.exec(select(Approval).order_by(Approval.id)).all(), which)
            was_pending = approval.verdict == "pending"
            assert approvals.decide(tx, approval.id, verdict, "U1") == was_pending

        self.transact(decide)

    @precondition(lambda self: self.having("parked"))
    @rule(which=any_one)
    def answer_parked(self, which):
        def allow_all(tx, turn):
            for approval in turns.approvals(tx.db, turn.id):
                approvals.decide(tx, approval.id, "allowed", "U1")

        self.with_turn(pick(self.having("parked"), which), allow_all)

    @precondition(lambda self: self.host.parked & self.host.running.keys())
    @rule(which=any_one)
    def end_a_parked_agent(self, which):
        name = pick(sorted(self.host.parked & self.host.running.keys(), key=self.age), which)
        del self.host.running[name]
        at = len(self.host.kept) + len(self.host.delivered)
        self.spent[name] += 1
        ended = link.Finished("interrupted", link.Result(tokens=1, cost=0), at, is_parked=True)
        self.host.report(name, ended)
        self.deliver()

    def age(self, name):
        return self.turns[name].seq

    @precondition(lambda self: self.sessions)
    @rule(which=any_one)
    def close(self, which):
        def close(tx):
            lifecycle.close(tx, tx.db.get_one(Session, session), "U1", state="replaced")

        session = self.sessions.pop(pick(self.sessions, which))
        self.transact(close)

    @precondition(lambda self: self.host.working)
    @rule(which=any_one)
    def ask(self, which):
        name = f"{len(self.host.kept) + len(self.host.delivered):03}"
        self.host.report(pick(self.host.working, which), link.Asked(name, "", "ls", digest=name))
        self.deliver()

    @precondition(lambda self: self.host.working)
    @rule(which=any_one, outcome=st.sampled_from(["done", "failed"]), taken=st.integers(0, 2))
    def finish(self, which, outcome, taken):
        name = pick(self.host.working, which)
        steered = tuple(self.host.running.pop(name)[:taken])
        self.host.steered += steered
        outcome = self.outcomes[name] = "stopped" if name in self.host.stopping else outcome
        self.host.report(name, link.Finished(outcome, link.Result(text="answer"), 1.0, steered))
        self.deliver()

    def deliver(self):
        if self.host.boot and self.host.kept and not self.host.is_cut:
            events, self.host.kept = self.host.kept, []
            self.host.delivered += events
            self.loop.run(self.reports.on_events(events))

    @precondition(lambda self: self.host.delivered)
    @rule(which=any_one)
    def repeat_an_event(self, which):
        self.loop.run(self.reports.on_events([pick(self.host.delivered, which)]))

    @precondition(lambda self: self.host.running)
    @rule(which=any_one)
    def hear_from_another_host(self, which):
        finished = link.Finished("done", link.Result(), 1.0)
        event = link.Event(seq=0, boot="stale", turn=pick(self.host.running, which), body=finished)
        self.loop.run(self.reports.on_events([event]))

    @rule()
    def lose_the_link_unnoticed(self):
        self.host.is_cut = True

    @rule(is_host_killed=st.booleans())
    def lose_the_link(self, is_host_killed):
        self.host.boot = None
        if is_host_killed:
            self.host.run, self.host.running, self.host.parked = self.host.run + 1, {}, set()

    @rule(meanwhile=st.lists(chats, max_size=2))
    def connect(self, meanwhile=()):
        events, self.host.kept, self.host.boot = self.host.kept, [], None
        self.host.delivered += events
        self.loop.run(self.reports.on_events(events))
        self.host.boot, self.host.is_cut = f"boot {self.host.run}", False
        active = self.transact(lambda tx: turns.active(tx.db, self.host.name))
        self.lost |= {turn.id for turn in active if turn.boot != self.host.boot}
        hello = link.Hello(link.VERSION, self.host.boot, turns=tuple(self.host.running))
        for chat in meanwhile:
            self.write_one(chat, "steer", slow=False)
        self.loop.run(self.reports.on_ready(hello))
        self.transact(lambda tx: None)

    @invariant()
    def hold_invariants(self):
        def read(tx):
            found = {t.id: t for t in tx.db.exec(select(Turn).order_by(Turn.seq))}
            rows = {name: outbox.get(tx.db, card.key_of(name)) for name in found}
            pending = tx.db.exec(select(Approval.turn_id).where(Approval.verdict == "pending"))
            return found, rows, set(pending)

        before, (self.turns, rows, asking) = self.turns, self.transact(read)
        for name, turn in self.turns.items():
            if name in before and before[name].state in ENDS:
                assert turn.state == before[name].state, "an end is final"
            assert decode(rows[name].content, Content).card.is_live == (
                turn.state in turns.UNFINISHED
            ), "a card is live exactly while its turn is"
            assert (name in asking) == (turn.state in ("waiting", "parked") and not turn.stopped_by)
            assert turn.tokens <= self.spent[name], "no spend counts twice"
            was_parked = name in before and before[name].state in turns.PARKED
            if turn.state == "stopped" and (was_parked or turn.parked_until):
                self.outcomes[name] = "stopped"  # At once, whatever its host says later.
            if turn.state in ENDS - {"withdrawn"}:
                cut = "stopped" if turn.stopped_by else "interrupted"
                assert turn.state == (cut if name in self.lost else self.outcomes.get(name))
        self.hold_once_and_in_order()
        self.hold_slots()

    def hold_once_and_in_order(self):
        heard = Counter([*self.host.started, *self.host.steered])
        assert all(count == 1 for count in heard.values()), "nothing runs twice"
        assert not heard.keys() & self.having("withdrawn", *turns.UNSTARTED)
        for steers in self.host.running.values():
            written = [self.turns[name].seq for name in steers if name not in self.moved]
            assert written == sorted(written), "messages steer in the order written"
        for name in self.having(*turns.UNSTARTED):
            waiting = self.turns[name]
            for turn in self.turns.values():
                is_later = turn.session_id == waiting.session_id and turn.seq > waiting.seq
                if is_later and turn.origin == waiting.origin and turn.id not in self.moved:
                    has_gone_ahead = turn.id in heard or turn.state == "merged"
                    assert not has_gone_ahead or turn.origin == "continue", "none overtakes"

    def hold_slots(self):
        active = [self.turns[name] for name in self.having(*turns.ACTIVE)]
        assert len({turn.session_id for turn in active}) == len(active) <= SLOTS
        if self.host.is_cut or not self.host.boot:
            return
        assert {turn.id for turn in active} == {*self.host.working}
        assert {turn.id for turn in active if turn.stopped_by} <= self.host.stopping
        if len(active) < SLOTS:
            held = {self.turns[n].session_id for n in self.having("preparing", *turns.ACTIVE)}
            ready = self.having("queued", "resuming")
            assert all(self.turns[name].session_id in held for name in ready)


# It is all computation, so it takes as many times longer as the machine is busy.
TestQueue = pytest.mark.timeout(600)(Queue.TestCase)
TestQueue.settings = settings(
    max_examples=30,
    stateful_step_count=30,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def test_a_message_does_not_steer_past_one_that_was_lost_with_the_link():
    machine = Queue()
    machine.open()
    try:
        machine.write("a", [("steer", False)])
        machine.host.is_cut = True
        machine.write("a", [("steer", False)])
        machine.connect(meanwhile="a")
        machine.hold_invariants()
        running, lost, later = machine.turns
        assert machine.host.running == {running: [lost, later]}
    finally:
        machine.teardown()
