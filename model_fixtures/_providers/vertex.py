"""Claude on Google's Vertex AI."""

import os
import threading
from typing import Any

import anthropic
import google.auth
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import Request

from model_fixtures._endpoint import endpoint_of, region_of
from model_fixtures._providers._cloud import CloudClient, Secrets, SignIn
from model_fixtures.errors import SetupError
from model_fixtures.options import VertexOptions
from model_fixtures.spec import ModelSpec

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_PROJECT_VARIABLE = "ANTHROPIC_VERTEX_PROJECT_ID"
_FIX = (
    "Run `gcloud auth application-default login`, set GOOGLE_APPLICATION_CREDENTIALS, or name "
    "a variable that holds an access token with --model-option api_key_env=NAME."
)


class VertexClient(CloudClient):
    _version_with_temperature = "vertex-2023-10-16"

    def __init__(self, spec: ModelSpec) -> None:
        assert isinstance(spec.options, VertexOptions)
        region, default, sign_in = region_of(spec), _DefaultCredentials(), None
        if not endpoint_of(spec).key:
            sign_in = SignIn(default.current, (GoogleAuthError, OSError), _FIX)
            sign_in.check(spec)
        named = spec.options.project or os.environ.get(_PROJECT_VARIABLE, "").strip()
        if not (project := named or default.project):
            raise SetupError(
                f"{spec.name} needs a Google Cloud project. Set {_PROJECT_VARIABLE}, or add "
                "--model-option project=ID."
            )

        def sdk_client(api_key: str, **settings: Any) -> object:
            return anthropic.AsyncAnthropicVertex(
                access_token=api_key, region=region, project_id=project, **settings
            )

        super().__init__(spec, sdk_client, sign_in)


class _DefaultCredentials:
    def __init__(self) -> None:
        self.project: str | None = None
        self._credentials: Any = None
        self._lock = threading.Lock()

    def current(self) -> Secrets:
        with self._lock:
            if self._credentials is None:
                self._credentials, self.project = google.auth.default(scopes=_SCOPES)
            if not self._credentials.valid:
                self._credentials.refresh(Request())
            return {"access_token": self._credentials.token}
