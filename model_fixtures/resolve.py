"""Resolve a model's name, flags and tables to a ModelSpec, with no key and no network."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from model_fixtures._endpoint import check_url
from model_fixtures._read_options import TABLE_KEYS, check_keys, from_flags, merged, validated
from model_fixtures._traits import REASONING_TOKENS, capped_limit, reasons
from model_fixtures.credentials import public_url
from model_fixtures.errors import SetupError
from model_fixtures.names import CLOUD_HOSTS, WITHOUT_CHAT_TEMPLATE, is_model, locate
from model_fixtures.options import OPTIONS_OF, AnthropicOptions, Options, OwnOptions
from model_fixtures.paths import expanded
from model_fixtures.spec import ModelSpec, Provider

_Table = Mapping[str, object]
_ALL_KEYS = {key for kind in OPTIONS_OF.values() for key in kind.model_fields}
_MOST_TOKENS = 10_000_000


def resolve(
    name: str,
    *,
    tables: Mapping[str, _Table],
    url: str | None,
    options: Mapping[str, object],
    max_tokens: int | None,
    default_max_tokens: int,
    base: Path,
) -> ModelSpec:
    """Flags (`url`, `options`, `max_tokens`) win over tables, whose paths start at `base`."""
    name = name.strip()
    if not name:
        raise SetupError("The model's name is empty. Give one, such as --model smollm2-360m.")
    if "://" in name:
        raise SetupError(
            f"{public_url(name)} is a URL, not a model. Write --model NAME --model-url URL."
        )
    if "id" in options:
        raise SetupError("The id is not an option. Name the model with --model.")
    target, table = _follow_tables(name, tables, base)
    is_own = bool({"client", "function"} & {*table, *options})
    flags = from_flags(
        options, {*TABLE_KEYS, "function", *(OwnOptions.model_fields if is_own else _ALL_KEYS)}
    )
    values = merged(table, _with_absolute_paths(flags, Path.cwd()))
    table_url, table_tokens = values.pop("url", None), values.pop("max_tokens", None)
    given_url = table_url if url is None else url
    address = None if given_url is None else check_url(str(given_url), f"The URL of {name!r}")
    asked_tokens = _max_tokens(table_tokens if max_tokens is None else max_tokens, name)

    arguments: dict[str, object] = {}
    if is_own:
        provider, model_id = Provider.OWN, target
        arguments = {k: values.pop(k) for k in list(values) if k not in OwnOptions.model_fields}
        if address:
            arguments["url"] = address
    else:
        # A table with no id lends options to a model. It is no name to suggest for itself.
        others = [other for other in tables if other != target]
        provider, model_id = locate(target, has_url=bool(address), configured=others)
        _check_gateway(target, address)
        if provider is Provider.HF and address:
            provider = Provider.OPENAI
            if model_id in WITHOUT_CHAT_TEMPLATE:
                values.setdefault("api", "completions")
        elif provider is Provider.HF:
            model_id = _local_id(model_id, base if target != name else Path.cwd())
        check_keys(values, OPTIONS_OF[provider].model_fields, f"for the {provider} model {name!r}")
    checked = validated(OPTIONS_OF[provider], values, name)
    return ModelSpec(
        name=name,
        provider=provider,
        id=model_id,
        max_tokens=_token_limit(model_id, checked, asked_tokens, default_max_tokens),
        options=checked,
        url=address,
        max_tokens_is_default=asked_tokens is None,
        arguments=arguments,
    )


def check_table(name: str, table: _Table) -> None:
    """Refuse keys that no model takes. Those of an own client are checked when it is used."""
    # An id that is no model's is another table's name, and that may hold an own client.
    builds_on_table = "id" in table and "url" not in table and not is_model(str(table["id"]))
    if not (table.keys() & {"client", "function"} or builds_on_table):
        check_keys(table, {*_ALL_KEYS, "function"} - {"folder"}, f"in [models.{name}]")


def _follow_tables(
    name: str, tables: Mapping[str, _Table], base: Path
) -> tuple[str, dict[str, object]]:
    """Return the model that a name leads to through any tables, and the options on the way."""
    values: dict[str, object] = {}
    seen = [name]
    while name in tables:
        table = _with_absolute_paths(tables[name], base)
        target = table.pop("id", name)
        values = merged(table, values)
        if not isinstance(target, str) or not target.strip():
            raise SetupError(f'id in [models.{name}] must name a model, as in "openai:gpt-6-luna".')
        if target == name:
            break
        if target in seen:
            circle = " -> ".join([*seen, target])
            raise SetupError(f"The ids of the models {circle} go in a circle. Give one a real id.")
        seen.append(target)
        name = target
    return name, values


def _with_absolute_paths(table: _Table, base: Path) -> dict[str, object]:
    values = dict(table)
    if isinstance(bundle := values.get("ca_bundle"), str):
        values["ca_bundle"] = str(base.absolute() / expanded(bundle))
    if "function" in values:
        if "client" in values or not re.fullmatch(r".+:\w+", str(values["function"])):
            raise SetupError(
                f"The function {values['function']!r} must be written package.module:name or "
                "file.py:name, and its model can have no `client` beside it."
            )
        values |= {"client": values.pop("function"), "folder": str(base.absolute())}
    if "client" in values:
        source, _, class_name = str(values["client"]).rpartition(":")
        if not source or not class_name.isidentifier():
            raise SetupError(
                f"The client {values['client']!r} must be written path/to/file.py:ClassName "
                "or package.module:ClassName."
            )
        if source.endswith(".py"):
            values["client"] = f"{base.absolute() / expanded(source)}:{class_name}"
    return values


def _check_gateway(name: str, url: str | None) -> None:
    """With a URL, a cloud's name is sent whole, and the cloud itself would not know it."""
    for cloud, host in CLOUD_HOSTS.items():
        if name.startswith(f"{cloud}:") and re.fullmatch(host, urlsplit(url or "").hostname or ""):
            raise SetupError(
                f"With --model-url or url, the name {name!r} is sent whole, as to a gateway. "
                f"Give {cloud}'s own address as --model-option endpoint=URL instead."
            )


def _local_id(model_id: str, base: Path) -> str:
    """A folder keeps its spelling where it can, since a baseline shows it on other machines."""
    if model_id.startswith("~"):
        return str(expanded(model_id))
    if model_id.startswith(".") and base.resolve() != Path.cwd():
        return str((base / model_id).resolve())
    return model_id


def _max_tokens(value: object, name: str) -> int | None:
    if value is None:
        return None
    if not str(value).isdecimal() or not 1 <= int(str(value)) <= _MOST_TOKENS:
        raise SetupError(
            f"max_tokens of {name!r} must be a whole number from 1 to {_MOST_TOKENS:,}, "
            f"not {value!r}."
        )
    return int(str(value))


def _token_limit(model_id: str, options: Options, asked: int | None, default: int) -> int:
    if isinstance(options, OwnOptions):
        return min(asked or default, options.context_window or _MOST_TOKENS)
    thinking = options.thinking if isinstance(options, AnthropicOptions) else None
    budget = thinking if isinstance(thinking, int) else 0
    if reasons(model_id, options):
        default = max(default + budget, REASONING_TOKENS)
    limit = capped_limit(asked or default, model_id, options)
    if budget >= limit:
        raise SetupError(
            f"A thinking budget of {budget} tokens leaves no room in a reply of {limit}. "
            "Lower the option thinking, or raise --max-tokens."
        )
    return limit
