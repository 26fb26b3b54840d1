"""A team's function as the model, with its parameters filled by name."""

import json
import traceback
from copy import deepcopy
from functools import partial
from inspect import signature
from pathlib import Path

from pydantic_core import to_jsonable_python

from model_fixtures._features import NOUNS, check_sendable
from model_fixtures._providers.own import checked_reply
from model_fixtures.calling import Raised, call_safely
from model_fixtures.client import ModelFacts
from model_fixtures.code_version import code_version
from model_fixtures.errors import ErrorKind, ModelError
from model_fixtures.function import function_of, parameters_of
from model_fixtures.messages import Prompt, Reply, transcript
from model_fixtures.redaction import cleaner
from model_fixtures.spec import ModelSpec


class FunctionClient:
    def __init__(self, spec: ModelSpec) -> None:
        function = function_of(spec)
        assert function is not None
        self._function, self._takes, self._spec = function, parameters_of(spec) or [], spec
        self._clean, sent = cleaner(spec), spec.shaping()
        self._name = str(sent["client"])
        del sent["max_tokens"]
        self.facts = ModelFacts(
            sent=sent | {"code_version": code_version(spec)},
            cannot_send={
                feature: f"The function {self._name} cannot be given {noun}: it brings its own."
                for feature, noun in NOUNS.items()
            },
        )

    async def ask(self, prompt: Prompt) -> Reply:
        check_sendable(prompt, self.facts.cannot_send)
        cells = deepcopy(prompt.row or {})
        offered = cells | {"question": transcript(prompt), "system": prompt.system, "row": cells}
        given = {name: offered[name] for name in self._takes if name in offered}
        given |= self._spec.arguments
        parameters = signature(self._function).parameters.values()
        in_order = [given.pop(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_ONLY]
        try:
            found = await call_safely(partial(self._function, *in_order, **given))
        except Raised as raised:
            raise self._failure(raised) from None
        return checked_reply(self._as_reply(found), self._name, self._clean)

    async def close(self) -> None:
        """A function holds nothing open."""

    def _failure(self, raised: Raised) -> ModelError:
        if isinstance(error := raised.error, ModelError):
            return ModelError(error.kind, self._clean(str(error.message)), error.retry_after)
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(last.filename).name}, line {last.lineno}"
        message = f"{self._name} raised {self._clean(str(raised))} ({place})."
        return ModelError(ErrorKind.REJECTED, message)

    def _as_reply(self, found: object) -> object:
        """None is taken for a forgotten `return`, and is no miss."""
        if isinstance(found, str | Reply):
            return found
        try:
            if found is not None:
                return json.dumps(to_jsonable_python(found), ensure_ascii=False)
        except ValueError:
            pass
        said = self._clean(repr(found))
        message = f"{self._name} returned {said}, and must return text, a Reply or a JSON value."
        raise ModelError(ErrorKind.REJECTED, message)
