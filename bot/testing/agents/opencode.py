import json
from pathlib import Path
from typing import Any

from bot.testing.agents.rig import Rig
from bot.testing.model import ScriptedModel, Use

_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")


def _section(program: Path, home: Path, model: ScriptedModel) -> dict[str, Any]:
    # So that it does not spend each start on trying to install this package.
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (home / ".config/opencode/node_modules").mkdir(parents=True, exist_ok=True)
    (home / ".config/opencode/package-lock.json").write_text(json.dumps(lock))
    limits = {
        "limit": {"context": 128_000, "output": 4096},
        "modalities": {"input": ["text", "image"], "output": ["text"]},
        "cost": {"input": 10, "output": 50},
    }
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"},
        "models": {"first-model": limits, "second-model": limits},
    }
    config = {
        "model": "mock/first-model",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
        "share": "disabled",
        "agent": {"title": {"disable": True}},  # Its request would hold the cue too.
    }
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in _OFF}
    env |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
    return {"command": [program, "acp"], "env": env}


RIG = Rig(
    section=_section,
    shell=lambda command: Use("bash", {"command": command, "description": "Run it"}),
    write=lambda path, text: Use("write", {"filePath": str(path), "content": text}),
    ours=lambda tool, arguments: Use(f"crewline_{tool}", arguments),
    other_model="mock/second-model",
    other_model_as_sent='"model": "second-model"',
)
