"""A pull request's one card. It follows from what is stored, so each change just draws it again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from bot.base.translations import Markdown, Translator, bullets, code, one_line
from bot.core import posts
from bot.core.delivery.split import beginning
from bot.core.posts import mention
from bot.features.pull_requests.following.state import Followed, Seen
from bot.features.pull_requests.forges.model import Check
from connectors.card import Button, Card, Note, Quote, Status, Tone
from connectors.markdown import literal

MAX_LISTED = 5
"""Failed checks, or reviewers, that the card names."""

_TONES: dict[str, Tone] = {
    **dict.fromkeys(("working", "merging", "checking"), "busy"),
    **dict.fromkeys(("halted", "conflict", "changes_requested", "blocked"), "attention"),
    **dict.fromkeys(("ready", "merged"), "success"),
    "failing": "failure",
}


def state_of(followed: Followed) -> str:
    seen, progress = followed.seen, followed.progress
    pull, checks = seen.pull, {check.state for check in seen.checks}
    states = (
        (followed.row.state != "open", followed.row.state),
        (progress.is_merging, "merging"),
        (progress.halt, "halted"),
        (progress.round or pull.commit == progress.replaced, "working"),
        (pull.mergeability == "conflict", "conflict"),
        ("failed" in checks, "failing"),
        ("changes_requested" in seen.verdicts.values(), "changes_requested"),
        ("pending" in checks, "checking"),
        (pull.is_draft, "draft"),
        (pull.mergeability == "blocked", "blocked"),
        (pull.mergeability == "clean" and (checks or seen.verdicts), "ready"),
    )
    return next((state for holds, state in states if holds), "open")


def offers_merge(followed: Followed) -> bool:
    pull = followed.seen.pull
    is_busy = state_of(followed) in ("merging", "working")
    is_barred = pull.is_draft or pull.mergeability in ("conflict", "blocked")
    return followed.row.state == "open" and not (is_busy or is_barred)


def status_of(followed: Followed) -> Status:
    i18n, state = followed.i18n, state_of(followed)
    label = i18n.plain("pull.status", name=followed.name, state=i18n.plain(f"pull_state.{state}"))
    return Status(label=label, tone=_TONES.get(state, "neutral"))


def draw(followed: Followed) -> None:
    tx, i18n, row, halt = followed.tx, followed.i18n, followed.row, followed.progress.halt
    pull, limits = followed.seen.pull, posts.limits_of(tx, row.bot)
    parts = [
        f"**{_link(pull.title, row.url)}**",
        i18n.markdown(
            "pull.route",
            branch=code(pull.head.branch),
            target=code(pull.target),
            commit=code(pull.commit[:8]),
        ),
    ]
    if row.state == "open":
        parts.append(bullets(_findings(i18n, followed.seen)))
    output = halt and beginning(halt.output.strip(), limits, limits.text_size // 6)
    card = Card(
        status=status_of(followed),
        text="\n\n".join(parts),
        quote=Quote(title=i18n.plain("turn.output"), body=output) if output else None,
        notes=tuple(_notes(followed)),
        buttons=tuple(_buttons(followed)) if row.state == "open" else (),
    )
    posts.show(tx, followed.place, f"pull-{row.id}-{row.session_id}", card)


def _findings(i18n: Translator, seen: Seen) -> Iterator[str]:
    counts = Counter(check.state for check in seen.checks)
    tally = [
        i18n.plain(f"pull_checks.{state}", count=counts[state])
        for state in ("failed", "pending", "passed", "skipped")
        if counts[state]
    ]
    failed = [_check(check) for check in seen.checks if check.state == "failed"][:MAX_LISTED]
    key = "pull.checks_failing" if failed else "pull.checks" if tally else "pull.no_checks"
    yield i18n.markdown(key, tally=_joined(i18n, tally), failed=_joined(i18n, failed))
    verdicts = [
        i18n.markdown(f"pull_verdict.{verdict}", who=one_line(login, 40))
        for login, verdict in sorted(seen.verdicts.items(), key=lambda it: it[1], reverse=True)
    ]
    key = "pull.reviews" if verdicts else "pull.no_reviews"
    yield i18n.markdown(key, verdicts=_joined(i18n, verdicts[:MAX_LISTED]))
    pull = seen.pull
    why = "draft" if pull.is_draft and pull.mergeability != "conflict" else pull.mergeability
    yield i18n.markdown(f"pull_mergeability.{why}", target=code(pull.target))


def _notes(followed: Followed) -> Iterator[Note]:
    i18n, progress, state = followed.i18n, followed.progress, followed.row.state
    if state != "open":
        if progress.decided_by:
            yield i18n.note("flow.decided_by", who=mention(progress.decided_by))
        return
    if progress.halt:
        yield (one_line(progress.halt.said),)
    elif progress.round:
        yield i18n.note("pull.round", round=progress.rounds, rounds=followed.max_rounds)
    if progress.ignored:
        yield i18n.note("pull.ignored", count=progress.ignored)
    if progress.outage:
        yield i18n.note("pull.outage", reason=progress.outage)


def _buttons(followed: Followed) -> Iterator[Button]:
    progress, commit = followed.progress, followed.seen.pull.commit[:12]

    def button(action: str, label: str, about: object = "", *, is_first: bool = False) -> Button:
        style: Literal["primary", "default"] = "primary" if is_first else "default"
        label = followed.i18n.plain(f"button.{label}")
        return Button(label=label, action=f"{action}:{followed.row.id}:{about}", style=style)

    if offers_merge(followed):
        yield button("pull_merge", "merge", commit, is_first=state_of(followed) == "ready")
    yield button("pull_diff", "diff")
    if progress.halt:
        yield button("pull_continue", "continue", is_first=True)
        yield button("pull_skip", "pull_skip")
    yield button("pull_drop", "pull_drop")


def _check(check: Check) -> str:
    return _link(one_line(check.name, 60), check.url)


def _link(text: str, url: str) -> str:
    """A link, unless the address is one that would not stay inside it."""
    is_plain = url.startswith(("https://", "http://")) and not {*url} & {*' \t\n<>()"\\'}
    label = literal(one_line(text, 150))
    return f"[{label}]({url})" if is_plain and len(url) < 300 else label


def _joined(i18n: Translator, parts: Sequence[str]) -> Markdown:
    return Markdown(i18n.plain("pull.comma").join(parts))
