from bot.testing.agents.rig import Rig
from bot.testing.model import Use

RIG = Rig(
    section=lambda program, _, model: {"command": [program], "env": model.environment()},
    shell=lambda command: Use("Bash", {"command": command}),
    write=lambda path, text: Use("Write", {"file_path": str(path), "content": text}),
    ours=lambda tool, arguments: Use(f"mcp__crewline__{tool}", arguments),
    other_model="claude-haiku-4-5",
    other_model_as_sent="claude-haiku-4-5",
)
