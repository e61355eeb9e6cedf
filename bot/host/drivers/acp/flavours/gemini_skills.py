"""Gemini's use of the session's skills. Loading a skill adds its folder to Gemini's workspace."""

from bot.host.drivers.acp.traits import GEMINI
from bot.host.drivers.base import Site


class LoadedSkills:
    """What one process of Gemini's has asked to load."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._are_ours: set[bool] = set()

    @property
    def folder(self) -> str | None:
        """The folder that holds all of them, if there are any and they are the session's."""
        skills = self._site.skills
        return str(skills.folder) if skills and self._are_ours == {True} else None

    def note(self, title: str) -> str | None:
        """Take the title of a request. Returns the skill's file if it is the session's. Blocks."""
        file = self._site.skill_file(title.removeprefix('"').partition('": ')[0])
        is_ours = bool(file) and not self._links_out()
        self._are_ours.add(is_ours)
        return file if is_ours else None

    def _links_out(self) -> bool:
        """Whether a skill of the repository's, which would outrank a namesake, lies outside it."""
        site = self._site
        folders = (site.folder / it.path for it in GEMINI.command_folders if it.holds_skills)
        skills = (skill for folder in folders for skill in folder.glob("*"))
        return not all(site.relative(str(skill / "SKILL.md")) for skill in skills)
