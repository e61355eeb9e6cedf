"""What /help shows: a short overview, a page for each command, and the list of added ones."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from bot.base.parameters import Parameter
from bot.base.roles import Role
from bot.base.translations import Markdown, Translator, aliases, bullets, one_line
from bot.core.commands import Category, Command
from bot.link.messages import AgentCommand
from bot.router.agent_commands import QUALIFIER
from bot.router.arguments import canonical
from connectors.markdown import literal

MAX_OVERVIEW = 1800
"""Characters, however many commands plugins and the repository add."""
MORE = "more"
_FEATURED = ("help", "status", "stop", "new", "diff", "undo")
_SAMPLES = {"whole": "3", "number": "0.5", "person": "@name"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """A command of the bot's, a plugin's or an agent's. Its texts have no prefix."""

    name: str
    heading: str
    usage: str
    about: str
    example: str
    role: Role
    is_added: bool = True
    """A plugin or a repository adds it, so there may be any number like it."""


def of_command(command: Command, role: Role, i18n: Translator) -> Entry:
    is_added = command.category is Category.PLUGINS
    made_up = " ".join((command.name, *map(_sample, command.parameters)))
    return Entry(
        name=command.name,
        heading=i18n.markdown(f"category.{command.category.name.lower()}"),
        usage=command.usage[1:],
        about=command.help(i18n),
        example=made_up if is_added else i18n.catalogue[f"example.{command.name}"][1:],
        role=role,
        is_added=is_added,
    )


def of_agent(agent: str, name: str, command: AgentCommand, role: Role, i18n: Translator) -> Entry:
    sample = command.hint.translate(str.maketrans("", "", "[]<>"))
    key = f"passed.{name}" if f"passed.{name}" in i18n.catalogue else "manual.passed_on"
    return Entry(
        name=name,
        heading=i18n.markdown("category.of_agent", agent=agent),
        usage=f"{name} {command.hint}",
        about=literal(command.about) or i18n.markdown(key, agent=agent),
        example=f"{name} {sample}",
        role=role,
    )


def overview(entries: Sequence[Entry], i18n: Translator) -> str:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.heading, []).append(entry)
    shown = {heading: [i18n.command(it.name) for it in group] for heading, group in groups.items()}
    added = sorted((h for h in groups if groups[h][0].is_added), key=lambda h: len(groups[h]))
    left_out = i18n.markdown("manual.left_out", count=len(entries))

    def page(names: dict[str, list[Markdown]], end: str) -> str:
        lines = (
            i18n.markdown("manual.group", heading=Markdown(heading), names=Markdown(" ".join(it)))
            for heading, it in names.items()
            if it
        )
        parts = i18n.markdown("manual.begin"), bullets(lines), _aliases(entries, i18n), end
        return "\n\n".join(filter(None, parts))

    if len(whole := page(shown, "")) <= MAX_OVERVIEW:
        return whole
    # The added groups share what room there is, and a small one leaves its rest to the next.
    kept = {heading: [] if heading in added else names for heading, names in shown.items()}
    for number, heading in enumerate(added):
        room = (MAX_OVERVIEW - len(page(kept, left_out))) // (len(added) - number)
        sizes = accumulate((len(name) + 1 for name in shown[heading]), initial=len(heading) + 10)
        kept[heading] = shown[heading][: max(sum(size <= room for size in sizes) - 1, 0)]
    count = len(entries) - sum(map(len, kept.values()))
    return page(kept, i18n.markdown("manual.left_out", count=count))


def name_in(topic: str) -> str:
    return canonical("".join(topic.split()[:1]).lstrip("/!／！"))


def page_for(topic: str, entries: Sequence[Entry], role: Role, i18n: Translator) -> str:
    """Explain a command, or else the one of the caller's that is most like it."""
    name = name_in(topic)
    by_name = {entry.name.lower(): entry for entry in reversed(entries)}
    usable = [entry for entry in entries if entry.role <= role]
    if entry := by_name.get(name) or by_name.get(name.removeprefix(QUALIFIER)):
        return _explain(entry, role, i18n)
    if name == MORE:
        added = (it for it in usable if it.is_added)
        lines = [f"{i18n.command(it.usage)} {one_line(it.about, 100)}" for it in added]
        return bullets(lines) or i18n.markdown("manual.no_more")
    name, names = one_line(name, 80), [entry.name.lower() for entry in usable]
    if not (close := difflib.get_close_matches(name, names, n=1)):
        return i18n.markdown("manual.unknown", name=name)
    guess = i18n.markdown("refusal.misspelt_command", name=name, close=close[0])
    return f"{guess}\n\n{_explain(by_name[close[0]], role, i18n)}"


def _explain(entry: Entry, role: Role, i18n: Translator) -> str:
    parts = [
        i18n.markdown("manual.usage", usage=i18n.command(entry.usage)),
        entry.about,
        i18n.markdown("manual.example", example=i18n.command(entry.example)),
    ]
    if others := aliases(i18n.language).get(entry.name):
        names = Markdown(" ".join(map(i18n.command, others)))
        parts.append(i18n.markdown("manual.also", names=names))
    if role < entry.role:
        parts.append(i18n.markdown("manual.role", role=i18n.plain(f"role.{entry.role!s}")))
    return "\n\n".join(filter(None, parts))


def _aliases(entries: Sequence[Entry], i18n: Translator) -> str:
    known, usable = aliases(i18n.language), {entry.name for entry in entries}
    names = " ".join(i18n.command(known[it][0]) for it in _FEATURED if it in known.keys() & usable)
    return names and i18n.markdown("manual.aliases", names=Markdown(names))


def _sample(parameter: Parameter) -> str:
    return next(iter(parameter.choices), None) or _SAMPLES.get(parameter.kind, parameter.name)
