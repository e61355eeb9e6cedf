"""Describes a host's answers, for the card and for an agent."""

from bot.base.translations import Translator, code, one_line
from bot.features.flows.plan import FlowRun, Trouble
from bot.link import repository as repo
from bot.sessions import context
from connectors.card import Quote
from connectors.markdown import fenced, literal
from connectors.model import Quoted

MAX_TASK = 300


def task(text: str) -> str:
    return f"> {literal(one_line(text[: 10 * MAX_TASK], MAX_TASK))}"


def size(i18n: Translator, change: repo.Collected) -> str:
    return i18n.plain("flow.size", files=change.files, added=change.added, removed=change.removed)


def changes(i18n: Translator, change: repo.Collected, heading: str = "flow.changes") -> str:
    said = i18n.markdown(heading, commit=code(change.commit[:8]), size=size(i18n, change))
    return f"{said}\n\n{fenced(change.stat)}" if change.stat else said


def check(i18n: Translator, checked: repo.Checked | None) -> str:
    if not checked:
        return i18n.plain("check.none")
    if hit := checked.limit_hit:
        return i18n.plain(f"check.{hit.kind}", limit=hit.subject)
    how = "passed" if checked.passed else "timed_out" if checked.status is None else "failed"
    result = i18n.plain(f"check.{how}", time=i18n.duration(checked.seconds), status=checked.status)
    if checked.passed or not checked.refused:
        return result
    return i18n.plain("network.in_check", result=result, hosts=", ".join(checked.refused[:3]))


def check_output(i18n: Translator, checked: repo.Checked | None) -> Quote | None:
    is_shown = checked and not checked.passed
    return (
        Quote(title=i18n.plain("check.output"), body=checked.output)
        if checked and is_shown
        else None
    )


def check_for_agent(checked: repo.Checked | None) -> str:
    if not checked or checked.passed:
        return "\n\nThe workspace's check passes on this commit." if checked else ""
    output = context.material(
        "the end of its output", [Quoted(author="check", text=checked.output)]
    )
    return f"\n\n{check(Translator('en'), checked)}. It has to pass.{output}"


def not_landed(run: FlowRun, landed: repo.Landed) -> Trouble:
    said = run.i18n.plain(f"landing.{landed.outcome}", tree=one_line(landed.tree, 120))
    return Trouble(said, "\n".join(landed.files))
