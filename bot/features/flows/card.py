"""A flow's one card. It follows from what is stored, so every move just draws it again."""

from bot.base.translations import one_line
from bot.core import posts
from bot.core.delivery.pending_message import File
from bot.core.delivery.split import beginning, split
from bot.core.posts import mention
from bot.features.flows.plan import Choice, FlowRun, FlowView
from connectors.card import MAX_LABEL, MAX_NOTES, Button, Card, Note, Quote, Status
from storage import flows


def choices(run: FlowRun, view: FlowView | None = None) -> list[Choice]:
    if run.progress.outcome:
        return []
    view, i18n = view or run.plan.view(run), run.i18n
    found = [*view.choices]
    if view.diff:
        found.insert(0, Choice("diff", i18n.plain("button.diff"), gate="flow_diff"))
    if view.can_continue and any(step.trouble for step in run.progress.steps):
        found.append(Choice("continue", i18n.plain("button.continue"), "primary"))
    if view.can_stop:
        found.append(Choice("stop", i18n.plain("button.stop"), is_lasting=True))
    return found


def key_of(run: FlowRun) -> str:
    return f"flow-{run.flow.id}"


def draw(run: FlowRun, *, has_halted: bool = False) -> None:
    if run.progress.is_outdated or run.progress.is_quiet:
        return
    tx, i18n, progress, view = run.tx, run.i18n, run.progress, run.plan.view(run)
    limits, offered = posts.limits_of(tx, run.flow.bot), choices(run, view)
    troubles = [*filter(None, (progress.notice, *(step.trouble for step in progress.steps)))]
    outputs = (Quote(title=i18n.plain("turn.output"), body=t.output) for t in troubles if t.output)
    if quote := next(outputs, view.quote):
        end = beginning(quote.body.strip()[::-1], limits, limits.text_size // 6)[::-1]
        quote = Quote(title=quote.title, body=end) if end else None
    whole = f"{progress.outcome.said if progress.outcome else ''}\n\n{view.text}".strip()
    reserve = limits.measure(quote.body) if quote else 0
    # More cards for the rest would stay behind when this one gets shorter.
    text, *rest = split(tx.config.mask.text(whole), limits, reserve=reserve, most=2)
    file = File(f"{run.flow.kind}.md", whole.encode()) if rest and not run.under_way else None
    notes: list[Note] = [(one_line(trouble.said),) for trouble in troubles[: MAX_NOTES - 2]]
    if progress.outcome and progress.decided_by:
        notes.append(i18n.note("flow.decided_by", who=mention(progress.decided_by)))
    card = Card(
        status=(shown := status(run, view)),
        text=text,
        quote=quote,
        notes=(*notes, *([i18n.note("flow.in_file", name=file.name)] if file else [])),
        buttons=tuple(_button(run, choice) for choice in offered),
        footer=" · ".join(i18n.spend(*flows.spend(tx.db, progress.sources))),
    )
    row = posts.show(tx, run.place, key_of(run), card)
    # Any choice but Stop was made on a card that had its file already.
    was_chosen = progress.decided_by and progress.outcome and progress.outcome.name != "stopped"
    if file and not was_chosen:
        posts.attach(tx, run.place, file, after=row)
    is_news = has_halted and (progress.outcome or any(choice.name != "stop" for choice in offered))
    is_unseen = tx.now - progress.touched_at >= tx.config.cards.mention_after
    if is_news and is_unseen and (person := run.plan.person_to_tell(run)):
        # Nobody is notified of an edit.
        said = i18n.note("flow.halted", who=mention(person), status=shown.label)
        posts.say(tx, run.place, said)


def doing(run: FlowRun, session: str) -> str:
    """Describe what a session's step is doing, if it has one."""
    step = next((step for step in run.progress.steps if step.session == session), None)
    if not step:
        return ""
    key = "flow.held" if step.trouble else f"doing.{step.name}"
    return run.i18n.plain(key, agent=run.session(session).agent)


def status(run: FlowRun, view: FlowView) -> Status:
    i18n, steps = run.i18n, run.under_way
    if outcome := run.progress.outcome:
        label, tone = i18n.plain(f"outcome.{outcome.name}"), outcome.tone
    elif steps:
        label = view.doing or (
            doing(run, steps[0].session) if len(steps) == 1 else i18n.plain("state.running")
        )
        tone = "busy"
    else:
        label, tone = view.waits_for or i18n.plain("flow.held"), "attention"
    return Status(
        label=one_line(i18n.plain("flow.status", title=view.title, status=label)), tone=tone
    )


def _button(run: FlowRun, choice: Choice) -> Button:
    action = f"{choice.gate}:{run.flow.id}:{run.progress.launched}:{choice.name}"
    return Button(label=one_line(choice.label, MAX_LABEL), action=action, style=choice.style)
