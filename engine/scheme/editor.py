"""The JSON Schema of the scheme format, with which editors complete and explain keys."""

from typing import Any

from paraph.engine.scheme.model import COSMETIC, TEMPORARY, Scheme

TEXT = {"type": "string"}
NOTHING = {"type": "null"}
# What may stand in place of each mapping.
SHORT_FORMS: dict[str, list[dict[str, Any]]] = {
    "Action": [TEXT],
    "Activity": [NOTHING],
    "Command": [NOTHING],
    "Condition": [TEXT, {"type": "boolean"}],
    "Fork": [{"const": True}],
    "Input": [{"enum": ["required", "optional"]}, NOTHING],
    "Option": [TEXT],
    "Who": [TEXT, {"type": "array", "items": TEXT, "minItems": 1}],
}
PARAMETER = {
    "type": ["object", "null"],
    "properties": {
        "default": {"description": "Makes the parameter optional. It may be null for any type."},
        COSMETIC: {"type": "boolean", "description": "An edit of it leaves open waits alone."},
        TEMPORARY: {"type": "boolean", "description": "It is optional, and lasts for one call."},
    },
}


def scheme_json_schema() -> dict[str, Any]:
    schema = Scheme.model_json_schema()
    definitions = schema["$defs"]
    for model in (schema, *definitions.values()):
        for part in (model, *model["properties"].values()):
            part.pop("title", None)
            if "description" in part:
                part["description"] = " ".join(part["description"].split())
    for name, forms in SHORT_FORMS.items():
        full = definitions[name]
        definitions[name] = {"description": full.pop("description"), "anyOf": [*forms, full]}
    schema["properties"]["parameters"]["anyOf"][0]["additionalProperties"] = PARAMETER
    schema["required"].remove("name")
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "Paraph scheme", **schema}
