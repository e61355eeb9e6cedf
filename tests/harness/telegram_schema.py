# /// script
# dependencies = ["aiogram==3.31.0"]
# ///
"""Writes aiogram's models of Telegram's Bot API as one JSON Schema. `make test` runs it once.

It runs in an environment of its own, because aiogram needs an older pydantic than ours, and takes
seconds to import.
"""

import json
import sys
from pathlib import Path

from aiogram import methods, types
from aiogram.client.default import Default
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

_NOT_METHODS = {"Request", "Response", "TelegramMethod"}


class WireSchema(GenerateJsonSchema):
    """The models as they are in JSON, without aiogram's conveniences."""

    def model_schema(self, schema):
        model = super().model_schema(schema)
        # aiogram fills in the field that tells a union's members apart, but JSON must have it.
        tags = [name for name, field in model["properties"].items() if "const" in field]
        required = sorted({*tags, *model.get("required", ())})
        return model | {"required": required, "additionalProperties": False}

    def datetime_schema(self, schema):
        return {"type": "integer"}

    timedelta_schema = datetime_schema

    def is_instance_schema(self, schema):
        """A file is the two parts of an upload. A `Default` is never sent."""
        return {"not": {}} if schema["cls"] is Default else {"type": "array"}

    def nullable_schema(self, schema):
        """Telegram leaves a field out, and never has it null."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema):
        return self.generate_inner(schema["schema"])


def shapes():
    yield "ResponseParameters", types.ResponseParameters
    for method in (getattr(methods, name) for name in {*methods.__all__} - _NOT_METHODS):
        yield method.__api_method__, method
        yield f"{method.__api_method__} result", method.__returning__


if __name__ == "__main__":
    adapters = [(name, "validation", TypeAdapter(shape)) for name, shape in shapes()]
    roots, definitions = TypeAdapter.json_schemas(adapters, schema_generator=WireSchema)
    named = {name: schema for (name, _), schema in roots.items()}
    (path := Path(sys.argv[1])).parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"roots": named, **definitions}))
