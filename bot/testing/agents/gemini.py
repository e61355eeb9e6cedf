import json
from pathlib import Path
from typing import Any

from bot.testing.agents.rig import Rig
from bot.testing.model import ScriptedModel, Use

_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-pro"},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


def _section(program: Path, home: Path, model: ScriptedModel) -> dict[str, Any]:
    (home / ".gemini").mkdir(exist_ok=True)
    (home / ".gemini/settings.json").write_text(json.dumps(_SETTINGS))
    env = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": "dummy"}
    return {"command": [program, "--acp"], "env": env}


RIG = Rig(
    section=_section,
    shell=lambda command: Use("run_shell_command", {"command": command}),
    write=lambda path, text: Use("write_file", {"file_path": str(path), "content": text}),
    ours=lambda tool, arguments: Use(f"mcp_crewline_{tool}", arguments),
    other_model="gemini-2.5-flash-lite",
    other_model_as_sent='"model": "gemini-2.5-flash-lite"',
)
