from pathlib import Path
from typing import Any

from bot.testing.agents.rig import Rig
from bot.testing.model import ScriptedModel, Use

_CONFIG = """\
default_model = "first-model"

[providers.mock]
type = "openai"
base_url = "{url}/v1"
api_key = "dummy"
"""
_MODEL = """
[models.{name}]
provider = "mock"
model = "{name}"
max_context_size = 128000
capabilities = ["image_in", "tool_use"]
"""


def _section(program: Path, home: Path, model: ScriptedModel) -> dict[str, Any]:
    models = "".join(_MODEL.format(name=name) for name in ("first-model", "second-model"))
    (home / ".kimi-code").mkdir(exist_ok=True)
    (home / ".kimi-code/config.toml").write_text(_CONFIG.format(url=model.url) + models)
    env = {
        "KIMI_DISABLE_TELEMETRY": "1",
        "KIMI_CODE_NO_AUTO_UPDATE": "1",
        "KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START": "0",
    }
    return {"command": [program, "acp"], "env": env}


RIG = Rig(
    section=_section,
    shell=lambda command: Use("Bash", {"command": command}),
    write=lambda path, text: Use("Write", {"path": str(path), "content": text}),
    ours=lambda tool, arguments: Use(f"mcp__crewline__{tool}", arguments),
    other_model="second-model",
    other_model_as_sent='"model": "second-model"',
)
