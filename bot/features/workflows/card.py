"""What a run's card shows: every step with its state, and what a person can decide."""

from collections.abc import Iterator

from bot.base.translations import Markdown, Translator, code, one_line
from bot.features.flows.plan import Choice, FlowRun, FlowView
from bot.features.workflows.nodes import Node
from bot.features.workflows.state import RunState, first_held, step_of
from bot.link import repository as repo
from connectors.card import Quote
from connectors.markdown import literal

MAX_TITLE = 80

_MARKS = {"pending": "○", "running": "▶", "passed": "✓", "failed": "✗", "skipped": "↷"}


def view(run: FlowRun, state: RunState) -> FlowView:
    i18n, asking = run.i18n, None if run.progress.outcome else state.asking
    given = (code(f"{name}={one_line(value, MAX_TITLE)}") for name, value in state.inputs.items())
    parts = [
        literal(one_line(state.starter.cause)),
        " ".join(given),
        "\n".join(_lines(run, state, state.root.inner, "")),
    ]
    question = state.values.for_people(asking.text).strip() if asking else ""
    if asking and question != _words(state, asking):
        parts.append("\n".join(f"> {literal(line)}  " for line in question.splitlines()))
    return FlowView(
        title=i18n.plain("workflow.title", name=state.name),
        waits_for=i18n.plain("workflow.asks" if asking else "workflow.halted"),
        doing=_doing(run, state),
        text="\n\n".join(filter(None, parts)),
        quote=_latest_output(i18n, state),
        choices=_choices(run, state),
        can_stop=not asking,
        can_continue=False,
    )


def ending(i18n: Translator, ended: repo.Checked) -> str:
    """Say how a command has failed."""
    if hit := ended.limit_hit:
        return i18n.plain(f"workflow.{hit.kind}", limit=hit.subject)
    how = "timed_out" if ended.status is None else "exited"
    said = i18n.plain(f"workflow.{how}", time=i18n.duration(ended.seconds), status=ended.status)
    hosts = ", ".join(ended.refused[:3])
    return f"{said} {i18n.plain('workflow.refused', hosts=hosts)}" if hosts else said


def _choices(run: FlowRun, state: RunState) -> tuple[Choice, ...]:
    if state.asking:
        verbs, part = ("approve", "reject"), state.asking.number
    elif held := first_held(run):
        verbs, part = ("retry", "skip"), held.part
    else:
        return ()
    return tuple(
        Choice(
            f"{verb}.{part}.{state.decisions}",
            run.i18n.plain(f"button.workflow_{verb}"),
            "primary" if verb == verbs[0] else "default",
            is_lasting=True,
        )
        for verb in verbs
    )


def _doing(run: FlowRun, state: RunState) -> str:
    if any(step.only_waits for step in run.under_way):
        return run.i18n.plain("workflow.queueing")
    steps = [node for node in state.root.walk() if not node.inner]
    done = sum(node.is_over for node in steps)
    return run.i18n.plain("workflow.doing", step=min(done + 1, len(steps)), steps=len(steps))


def _lines(run: FlowRun, state: RunState, nodes: list[Node], indent: str) -> Iterator[str]:
    for node in nodes:
        if not node.is_hand_over or step_of(run, node):
            shown = node.inner[0] if node.is_hand_over else node
            remarks = " · ".join(_remarks(run, state, node))
            title = _title(run, state, shown)
            yield f"{indent}- {_mark(run, node)} {title}{f' · {remarks}' if remarks else ''}"
            if node.is_hand_over:
                continue
        deeper = indent if node.is_hand_over else f"{indent}  "
        yield from _lines(run, state, node.inner, deeper)


def _mark(run: FlowRun, node: Node) -> str:
    step = step_of(run, node)
    if step and step.trouble:
        return _MARKS["failed"]
    if run.progress.outcome and node.state == "running":
        return "■"
    return "✋" if (node.kind, node.state) == ("approve", "running") else _MARKS[node.state]


def _title(run: FlowRun, state: RunState, node: Node) -> str:
    text = _words(state, node)
    if node.kind == "run" and not node.name:
        return code(text)
    return literal(text) or run.i18n.markdown(f"workflow.{node.kind}")


def _words(state: RunState, node: Node) -> str:
    """A step's name, or else the start of its text."""
    first, *more = state.values.for_people(node.name or node.text).strip().splitlines() or [""]
    return one_line(f"{first} …" if more else first, MAX_TITLE)


def _remarks(run: FlowRun, state: RunState, node: Node) -> Iterator[str]:
    i18n = run.i18n
    if node.agent and node.kind != "run":
        yield literal(node.agent)
    if node.repeat > 1 and node.round:
        yield i18n.markdown("workflow.round", round=node.round, rounds=node.repeat)
    if node.state == "failed" and node.exit_code:
        yield i18n.markdown("workflow.exit_code", status=node.exit_code)
    if node.decided_by:
        yield i18n.markdown(f"workflow.{node.state}_by", who=_name_of(run, node.decided_by))
    elif node.state == "skipped" and node.condition:
        yield i18n.markdown("workflow.only_if", condition=code(node.condition))
    held = [step for step in run.progress.steps if step.trouble]
    if len(held) > 1 and step_of(run, node) is first_held(run):
        yield Markdown(f"**{i18n.markdown('workflow.buttons_for')}**")


def _name_of(run: FlowRun, person: str) -> str:
    bot = run.tx.bots.get(run.flow.bot)
    return (bot and bot.names.get(person)) or person


def _latest_output(i18n: Translator, state: RunState) -> Quote | None:
    """What the last command has printed, in the order in which they are written."""
    ran = (node for node in state.root.walk() if node.kind == "run" and node.round)
    outputs = ["" if node.state == "skipped" else node.output for node in ran]
    is_shown = outputs and outputs[-1]
    return Quote(title=i18n.plain("workflow.output"), body=outputs[-1]) if is_shown else None
