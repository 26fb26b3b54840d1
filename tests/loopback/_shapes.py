"""The providers' rules for the parts of a request that hold a schema or a tool."""

import re

_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


def wrong_keys(where, given, required, optional=()):
    if missing := set(required) - given.keys():
        return f"Missing required parameter: '{where}.{min(missing)}'."
    if unknown := given.keys() - {*required, *optional}:
        return f"Unknown parameter: '{where}.{min(unknown)}'."
    if "name" in given and not _NAME.fullmatch(given["name"]):
        return f"Invalid '{where}.name': string does not match pattern."
    return None


def not_strict(where, schema, *, all_required=True):
    """A strict schema closes every object. OpenAI also wants every property required."""
    properties = schema.get("properties", {})
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            return f"Invalid schema for {where}: 'additionalProperties' must be false."
        if all_required and set(schema.get("required", ())) != properties.keys():
            return f"Invalid schema for {where}: 'required' must name every property."
    inner = [*properties.values(), *filter(None, [schema.get("items")])]
    return first(not_strict(where, each, all_required=all_required) for each in inner)


def first(objections):
    return next(filter(None, objections), None)
