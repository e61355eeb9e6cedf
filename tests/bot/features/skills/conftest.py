import pytest

from bot.core.feature import Feature
from bot.gateway import startup
from bot.sessions.hooks import SKILLS, TURN_CONTEXT


@pytest.fixture
def write_skill():
    def write(folder, about="A skill.", files=None):
        files = {"SKILL.md": f"---\ndescription: {about}\n---\nBody.\n", **(files or {})}
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return folder

    return write


@pytest.fixture
def given(chat, monkeypatch):
    """Runs a turn, and returns the description of each skill that it started with, by name."""
    started = []

    def watch(tx, turn, session):
        skills = (skill for give in tx.registry.listeners(SKILLS) for skill in give(tx, session))
        started.append({skill.name: skill.description for skill in skills})
        return ""

    watcher = Feature(listeners=(TURN_CONTEXT.listen(watch),))
    monkeypatch.setattr(startup, "FEATURES", (*startup.FEATURES, watcher))
    chat.use_puppet()

    async def run_turn():
        started.clear()
        assert "Done" in await chat.owner.ask("hello")
        return started[0]

    return run_turn


@pytest.fixture
def team(git, tmp_path, write_skill):
    """A repository with the skill `ship` on `main` and at the tag `v1`. Call it to commit."""

    class Team:
        folder = tmp_path / "team-skills"

        def __call__(self):
            git(self.folder, "add", "--all")
            git(self.folder, "commit", "-qm", "Change")
            return git(self.folder, "rev-parse", "HEAD")

    team = Team()
    git(team.folder, "init", "-q")
    write_skill(team.folder / "skills/ship", "one")
    team.first = team()
    git(team.folder, "tag", "-am", "First", "v1")
    return team
