"""bot.yaml as JSON Schema, for editors."""

from importlib.metadata import entry_points
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from bot.config import mcp
from bot.config.agents import option_types
from bot.config.bots import load_platform
from bot.config.model import WEB, Config

Json = dict[str, Any]

_DERIVED = ("settings", "options", "traits", "key_file")


class _AsWritten(GenerateJsonSchema):
    """Allows what the reader allows: `1h` or `${NAME}` for a number, one name for a list."""

    def is_instance_schema(self, schema: Any) -> Json:
        return {}

    def _or_text(self, found: Json) -> Json:
        return {"anyOf": [found, {"type": "string"}]}

    def int_schema(self, schema: Any) -> Json:
        return self._or_text(super().int_schema(schema))

    def float_schema(self, schema: Any) -> Json:
        return self._or_text(super().float_schema(schema))

    def tuple_schema(self, schema: Any) -> Json:
        return self._or_text(super().tuple_schema(schema))

    def str_schema(self, schema: Any) -> Json:
        return {"type": ["string", "number", "boolean"]}

    def emit_warning(self, kind: Any, detail: str) -> None:
        """A default that JSON cannot hold is simply left out."""


def json_schema() -> Json:
    schema = Config.model_json_schema(schema_generator=_AsWritten)
    sections = schema["$defs"]
    platforms = {
        name: load_platform(name) for name in entry_points(group="crewline.connectors").names
    }
    for platform in platforms.values():
        sections["BotConfig"]["properties"] |= _keys_of(platform.settings, sections)
    sections["BotConfig"]["properties"]["platform"] = {"enum": sorted(platforms.keys() - {WEB})}
    for options in option_types():
        sections["Agent"]["properties"] |= _keys_of(options, sections)
    schema["properties"]["web"]["anyOf"].append(off := {"const": False})
    forge = sections["Workspace"]["properties"]["forge"]
    forge["anyOf"].append({"type": ["string", "boolean"]})
    kinds = sections["ForgeConfig"]["properties"]["kind"]
    kinds["anyOf"].append({"const": "forgejo"})
    for holder in (schema, sections["Workspace"]):
        servers = holder["properties"]["mcp_servers"]
        servers["additionalProperties"] = {"anyOf": [servers["additionalProperties"], off]}
    sections["McpServer"]["properties"] |= {key: {} for key in mcp.PASTED_KEYS}
    sections["McpServer"]["properties"]["sandbox"]["anyOf"].append({"const": "auto"})
    one, several = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
    workflow = sections["Workflow"]["properties"]
    workflow["inputs"] = {"anyOf": [workflow["inputs"], one, {"type": "array"}]}
    plugins = schema["properties"]["plugins"]
    plugins["additionalProperties"] = {"anyOf": [plugins["additionalProperties"], one]}
    schema["properties"]["plugins"] = {"anyOf": [plugins, one, several]}
    for section in (schema, *sections.values()):
        if "properties" in section:
            derived = () if section is sections["PluginSection"] else _DERIVED
            keys = {k: v for k, v in section["properties"].items() if k not in derived}
            keys = {k: {"anyOf": [v, {"type": "null"}]} for k, v in keys.items()}
            section |= {"properties": keys, "additionalProperties": False}
            section["type"], section["required"] = ["object", "null"], []
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _keys_of(shape: Any, sections: Json) -> Json:
    found = TypeAdapter(shape).json_schema(schema_generator=_AsWritten)
    sections |= found.get("$defs", {})
    return dict(found["properties"])
