"""Describe a project file as a JSON schema. A key's description is the docstring below its field."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import AliasChoices, BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from dqops.settings.switch import Switch


def describe_file(model: type[BaseModel]) -> JsonSchemaValue:
    return {"$schema": _AsWritten.schema_dialect, **model.model_json_schema(schema_generator=_AsWritten)}


def read_descriptions(model: type[BaseModel]) -> dict[str, str]:
    """Pydantic could read these, but would do so at every start."""
    descriptions = {}
    for parent in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        definition: Any = ast.parse(inspect.getsource(parent)).body[0]
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    descriptions[name] = " ".join(text.split())
    return descriptions


class _AsWritten(GenerateJsonSchema):
    """Also allows the short forms and other spellings that the models read."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described, model = super().model_schema(schema), schema["cls"]
        keys = described["properties"]
        for name, text in read_descriptions(model).items():
            keys[name]["description"] = text
        for name, field in model.model_fields.items():
            if isinstance(field.validation_alias, AliasChoices):
                keys |= dict.fromkeys(field.validation_alias.choices, keys[name])
        return {"anyOf": [described, {"enum": [True, False, "on", "off"]}]} if issubclass(model, Switch) else described

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {"type": ["string", "number"]} if schema.get("coerce_numbers_to_str") else super().str_schema(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
