"""Several agents do one task, each in a checkout of its own, and a person keeps one result.

surveying ─▶ for each: building ─▶ collecting ─▶ checking ─▶ a person
"""

from msgspec import Struct

from bot.base.translations import Markdown, code, one_line
from bot.core.refusals import Refusal
from bot.features.flows import card, engine, flow_sessions, results
from bot.features.flows.plan import Choice, FlowRun, FlowStep, FlowView, Plan, Trouble
from bot.link import repository as repo
from bot.router.call import Call
from bot.sessions import lifecycle
from connectors.markdown import literal
from storage import turns
from storage.tables import Session, Turn

MAX_ENTRANTS = 5

_BUILD = (
    "You are in a checkout and on a branch of your own. Do the task above and commit it; whatever "
    "you leave uncommitted is committed for you. Do not push or merge."
)


class Entrant(Struct, kw_only=True):
    name: str
    session: str
    built: repo.Collected | None = None
    checked: repo.Checked | None = None
    is_done: bool = False


class Race(Plan, kw_only=True, tag="race"):
    task: str
    quoted: str = ""
    entrants: list[Entrant]
    start: str = ""
    kept: str | None = None

    def begin(self, run: FlowRun) -> None:
        run.request("surveying", self.entrants[0].session, repo.Survey())

    def on_turn(self, run: FlowRun, step: FlowStep, turn: Turn) -> None:
        collect = repo.Collect(self.start, lifecycle.title_for(self.task))
        run.request("collecting", step.session, collect)

    def on_answer(self, run: FlowRun, step: FlowStep, answer: repo.Answer) -> None:
        entrant = next(entrant for entrant in self.entrants if entrant.session == step.session)
        match answer:
            case repo.Ground():
                self.start = answer.start
                for other in self.entrants:
                    flow_sessions.start_at(run, answer, other.session)
                    run.ask("building", other.session, self.task, _BUILD + self.quoted)
            case repo.Collected():
                entrant.built = answer
                entrant.is_done = not (answer.files and run.check(step.session, answer.commit))
            case repo.Checked():
                entrant.checked, entrant.is_done = answer, True

    def on_trouble(self, run: FlowRun, step: FlowStep, trouble: Trouble) -> None:
        if step.name == "surveying":
            flow_sessions.give_up(run, trouble)

    def on_choice(self, run: FlowRun, name: str, call: Call) -> None:
        winner = next((entrant for entrant in self.entrants if entrant.session == name), None)
        others = (entrant for entrant in self.entrants if entrant is not winner)
        dropped = Markdown(", ".join(code(repo.branch_of(entrant.session)) for entrant in others))
        said: str = run.i18n.markdown("race.dropped", branches=dropped)
        if winner:
            self.kept, branch = winner.session, repo.branch_of(winner.session)
            how = {"agent": winner.name, "branch": code(branch), "merge": code(f"/merge {branch}")}
            said = f"{run.i18n.markdown('race.kept', **how)} {said}"
        run.end("kept" if winner else "discarded", "success" if winner else "neutral", said)

    def on_end(self, run: FlowRun) -> None:
        is_decided = bool(run.progress.outcome and run.progress.outcome.name != "stopped")
        for entrant in self.entrants:
            if entrant.session != self.kept:
                flow_sessions.close_session(run, entrant.session, discard=is_decided)

    def view(self, run: FlowRun) -> FlowView:
        i18n = run.i18n
        choices = [
            Choice(entrant.session, i18n.plain("button.keep", agent=entrant.name), is_lasting=True)
            for entrant in self.entrants
            if entrant.is_done and entrant.built and entrant.built.files
        ]
        parts = [results.task(self.task)]
        if self.start:
            rows = (self._row(run, entrant) for entrant in self.entrants)
            parts.append("\n".join((i18n.plain("race.columns"), "|---" * 5 + "|", *rows)))
        if not run.under_way:
            choices.append(Choice("discard", i18n.plain("button.discard_all"), "danger"))
        if choices and not run.progress.outcome:
            parts.append(i18n.markdown("race.keep_does"))
        return FlowView(
            title=i18n.plain("race.title"),
            waits_for=i18n.plain("race.over"),
            text="\n\n".join(parts),
            choices=tuple(choices),
            can_stop=bool(run.progress.steps),
        )

    def _row(self, run: FlowRun, entrant: Entrant) -> str:
        i18n, built = run.i18n, entrant.built
        result = card.doing(run, entrant.session) or i18n.plain("race.unfinished")
        if entrant.is_done and built:
            result = (
                results.check(i18n, entrant.checked) if built.files else i18n.plain("race.nothing")
            )
        had = turns.of_session(run.tx.db, entrant.session)
        times = [
            turn.ended_at - turn.started_at for turn in had if turn.ended_at and turn.started_at
        ]
        _, tokens, cost, is_estimate = turns.totals(run.tx.db, entrant.session)
        cells = (
            entrant.name,
            result,
            results.size(i18n, built) if built else "",
            i18n.duration(sum(times)) if times else "",
            " · ".join(i18n.spend(tokens, cost, is_estimate)),
        )
        return "| " + " | ".join(literal(one_line(cell)) or "–" for cell in cells) + " |"


def start(call: Call, task: str, quoted: str, *, agents: list[str]) -> None:
    if not 2 <= len(agents) <= MAX_ENTRANTS:
        raise Refusal("race_size", limit=MAX_ENTRANTS, names=", ".join(call.tx.config.agents))
    sessions: list[Session] = []
    entrants = []
    for number, agent in enumerate(agents, 1):
        beside = sessions[0] if sessions else call.open_session
        sessions.append(flow_sessions.open_session(call, agent, "entrant", task, beside=beside))
        name = agent if agents.count(agent) == 1 else f"{agent} {number}"
        entrants.append(Entrant(name=name, session=sessions[-1].id))
    plan = Race(task=task, quoted=quoted, entrants=entrants)
    engine.start(call.tx, call.place, call.sender.id, plan, sessions[0])
