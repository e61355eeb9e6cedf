"""The answer to /skills."""

from collections.abc import Iterator

from bot.base.translations import Markdown, Translator, bullets, code, one_line
from bot.config.skills import GitSource, SkillSource
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.skills.library import Library
from bot.features.skills.reading import Reading
from bot.features.skills.selection import prefix_of, sources_for, winners

MAX_SHOWN = 160
"""Characters of a description."""
SHORT_COMMIT = 8


class ListSkills(Job, frozen=True, tag="list_skills"):
    place: Place
    workspace: str | None

    async def run(self, gateway: Gateway, key: str) -> Completion:
        sources = sources_for(gateway.config, self.place.bot, self.workspace)
        await gateway.state(Library).refresh(gateway, sources)
        return self.end

    def end(self, tx: Transaction) -> None:
        i18n, library = tx.i18n(self.place), tx.services.state(Library)
        sources = sources_for(tx.config, self.place.bot, self.workspace)
        parts = [*_sections(i18n, library, sources)] or [i18n.markdown("skills.none_here")]
        others = (name for name, it in tx.config.workspaces.items() if it.skills)
        if names := ", ".join(code(name) for name in others if name != self.workspace):
            parts.append(i18n.markdown("skills.elsewhere", names=Markdown(names)))
        posts.say(tx, self.place, "\n\n".join(parts))


def _sections(i18n: Translator, library: Library, sources: list[SkillSource]) -> Iterator[str]:
    readings, trouble = dict(library.readings), list[str]()
    used = winners(sources, readings)
    for source in sources:
        if (reading := readings.get(source)) is None:
            why = library.failures.get(source)
            key = "skills.unfetched" if why else "skills.pending"
            trouble.append(i18n.markdown(key, source=code(source.label), why=code(why or "")))
            continue
        trouble += (problem.markdown(i18n, prefix_of(source)) for problem in reading.problems)
        lines = [
            i18n.markdown(
                "skills.line", name=code(it.name), about=one_line(it.description, MAX_SHOWN)
            )
            if (winner := used[it.name][1]) == source
            else i18n.markdown("skills.overridden", name=code(it.name), source=code(winner.label))
            for it in reading.skills
        ]
        if lines:
            yield f"{_heading(i18n, source, reading)}\n\n{bullets(lines)}"
    if trouble:
        yield f"{i18n.markdown('skills.problems')}\n\n{bullets(trouble)}"


def _heading(i18n: Translator, source: SkillSource, reading: Reading) -> str:
    key = "skills.of_git" if isinstance(source, GitSource) else "skills.of_folder"
    return i18n.markdown(key, source=code(source.label), commit=short(reading.commit))


def short(commit: str) -> Markdown:
    return code(commit[:SHORT_COMMIT])
