"""Claude's tool calls, in words for the person who reads the card."""

from bot.host.drivers.lines import Json
from bot.host.system.site import Site

_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")


def step_title(tool: str, arguments: Json, site: Site) -> str:
    subject = next((str(arguments[key]) for key in _SUBJECTS if key in arguments), "")
    return f"{tool} {subject.replace(f'{site.folder}/', '')}".strip()


def step_output(result: Json) -> str:
    """What is no text, such as a picture, is only named."""
    if isinstance(content := result.get("content") or "", list):
        return "\n".join(str(each.get("text", f"[{each.get('type')}]")) for each in content)
    return str(content)
