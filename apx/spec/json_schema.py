"""JSON Schemas for editors, generated from the models."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from apx.spec.actions import ACTIONS, DEFAULT_ACTION, forbidden_keys
from apx.spec.cases import Cases
from apx.spec.config import Config
from apx.spec.manifest import Manifest
from apx.spec.routine import Routine


class _EditorSchemaGenerator(GenerateJsonSchema):
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Omit defaults. They are in parsed form (600 for `10m`), which an editor would offer as valid input."""
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        """Describe each key by its docstring. pydantic can too, but would parse the source on every command's start."""
        result = super().model_schema(schema)
        model = schema["cls"]
        for name, text in _field_docstrings(model):
            result["properties"][model.model_fields[name].alias or name]["description"] = text
        return result

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _field_docstrings(model: type[BaseModel]) -> Iterator[tuple[str, str]]:
    (definition,) = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                yield name, inspect.cleandoc(text)


def schema_files() -> dict[str, str]:
    """Return the text of each JSON Schema, by file name."""
    routine, config = _schema(Routine), _schema(Config)
    routine["allOf"] = _keys_by_action()
    config["properties"]["budget"] = {"anyOf": [config["properties"]["budget"], {"enum": ["off", False]}]}
    for schema in (routine, config):
        schema["properties"]["$schema"] = {"type": "string"}
    schemas = {"routine": routine, "config": config, "extension": _schema(Manifest), "cases": _schema(Cases)}
    return {
        f"{name}.schema.json": json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
        for name, schema in schemas.items()
    }


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    return {"$schema": _EditorSchemaGenerator.schema_dialect} | model.model_json_schema(
        schema_generator=_EditorSchemaGenerator
    )


def _keys_by_action() -> list[dict[str, Any]]:
    return [
        {
            "if": {
                "properties": {"action": {"const": action}},
                "required": [] if action == DEFAULT_ACTION else ["action"],
            },
            "then": {
                "required": [traits.required_key] if traits.required_key else [],
                "properties": dict.fromkeys(sorted(forbidden_keys(action)), False),
            },
        }
        for action, traits in ACTIONS.items()
    ]
