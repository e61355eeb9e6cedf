"""A coding agent whose turns are shell scripts that a test gives it."""

import json
import shlex
import sys
from pathlib import Path

from bot.testing.parts import require_bubblewrap


class Agent:
    def __init__(self, chat, name, folder):
        self.folder = folder / name
        self.folder.mkdir()
        command = [sys.executable, Path(__file__).with_name("shell_agent.py"), self.folder]
        self.section = {"driver": "acp", "command": command, "permissions": "auto"}
        chat.settings["agents"].pop("sh", None)
        chat.settings["agents"][name] = self.section

    def does(self, *turns):
        for number, script in enumerate(turns, 1):
            (self.folder / str(number)).write_text(script)

    def sandbox(self):
        require_bubblewrap()
        self.section["sandbox"] = True

    @property
    def prompts(self):
        return [file.read_text() for file in sorted(self.folder.glob("prompt.*"))]

    @staticmethod
    def calls(tool, **arguments):
        return f"tool {tool} {shlex.quote(json.dumps(arguments, ensure_ascii=False))}"

    @property
    def approves(self):
        return self.calls("submit_review", verdict="approve", summary="Looks right.")

    def objects(self, text="It is wrong."):
        finding = {"severity": "major", "file": "new", "line": 1, "text": text}
        verdict = {"verdict": "request_changes", "summary": "Not yet.", "findings": [finding]}
        return self.calls("submit_review", **verdict)

    def answers(self, answer="fixed", note="Mended."):
        return self.calls("answer_finding", number=1, answer=answer, note=note)
