"""Keys, headers, certificates and proxies: who gets what."""

import ssl
import subprocess

import anthropic
import openai
import pytest

from model_fixtures import ErrorKind
from model_fixtures.connect import check_ready
from model_fixtures.errors import SetupError
from tests.loopback import Loopback, Status
from tests.loopback.asking import ANSWER, ask_once, every_provider, spec_for
from tests.loopback.asking import loopback_server as loopback_server


def url_for(server, name):
    return server.url({"gp": "openai", "cl": "anthropic", "ge": "gemini"}[name[:2]])


@every_provider
def test_a_url_gets_a_key_only_where_one_is_named(server, monkeypatch, name):
    for variable in ("OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, "private-value")
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, "X-Token: private-value\nAuthorization: private-value")
    url = url_for(server, name) + ("/v1beta/openai" if "gemini" in name else "")

    error = ask_once(name, url=url)
    assert error.kind is ErrorKind.AUTH
    assert "api_key_env" in error.message
    assert not {"authorization", "x-api-key"} & {*map(str.lower, server.log[0].headers)}

    monkeypatch.setenv("PROD_KEY", f"{server.key}\n")
    assert ask_once(name, url=url, api_key_env="PROD_KEY").text == ANSWER
    assert not any("private-value" in ask.headers.values() for ask in server.log)


def test_the_sdks_own_variables_work_as_usual(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: a")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", server.key)
    monkeypatch.setenv("GEMINI_API_KEY", "loses-to-google-api-key")
    for name in ("gpt-4o", "claude-haiku-4-5", "gemini-3.8-flash"):
        assert ask_once(name).text == ANSWER
    gpt, _, gemini = (ask.headers for ask in server.log)
    assert (gpt["OpenAI-Organization"], gpt["X-Team"]) == ("org-1", "a")
    assert "OpenAI-Organization" not in gemini


@pytest.mark.parametrize(
    ("name", "sdk_client"), [("gpt-4o", openai.OpenAI), ("claude-haiku-5-5", anthropic.Anthropic)]
)
def test_a_request_has_the_headers_that_the_sdk_itself_sends(server, monkeypatch, name, sdk_client):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "not-for-a-model")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-1")
    assert ask_once(name).text == ANSWER
    with sdk_client() as sdk:
        (ask,) = server.log
        sdk.post(f"http://127.0.0.1:{server.port}{ask.path}", cast_to=object, body=ask.body)

    ours, theirs = ({n.lower(): v for n, v in ask.headers.items()} for ask in server.log)
    about_the_client = ("user-agent", "x-stainless-")
    for header in {*ours, *theirs}:
        assert header.startswith(about_the_client) or ours.get(header) == theirs.get(header), header


@pytest.mark.parametrize("name", ["any", "claude-haiku-4-5"])
def test_headers_credentials_and_query_reach_the_gateway_and_no_message(server, monkeypatch, name):
    monkeypatch.setenv("GATE", "gate-pass-123")
    server.key = "Basic bWU6cEBzczEyMw=="
    server.hook = lambda ask: Status(
        500, f"{dict(ask.query)} p@ss123 {ask.headers['Authorization']} {ask.headers['X-Gate']}"
    )
    url = server.url("compatible") if name == "any" else f"{server.url('anthropic')}/v1/"
    url = url.replace("//", "//me:p%40ss123@") + "?sig=signed-456"
    error = ask_once(name, url=url, **{"headers.X-Team": "7", "headers_env.X-Gate": "GATE"})
    [ask] = server.log
    assert (ask.headers["X-Team"], ask.headers["X-Gate"]) == ("7", "gate-pass-123")
    assert (ask.headers["Authorization"], ask.query["sig"]) == (server.key, "signed-456")
    assert error.message.count("[hidden]") == 4


def test_a_url_without_its_v1_says_so(server):
    error = ask_once("any", url=server.url().removesuffix("/v1"))
    assert error.kind is ErrorKind.UNREACHABLE
    assert "/v1" in error.message


@every_provider
def test_proxy_variables_are_honoured(server, monkeypatch, name):
    # A proxy is sent the whole URL, and the server routes that by its path.
    with Loopback() as proxy:
        for variable in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(variable)
        for variable in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.port}")
        assert ask_once(name).text == ANSWER
    assert (len(proxy.log), len(server.log)) == (1, 0)


def test_a_private_authority_is_trusted_only_through_ca_bundle(server, tmp_path):
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -days 2 "
        "-subj /CN=loopback -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with Loopback(tls=tls) as secure:
        error = ask_once("any", url=secure.url())
        tables = {"prod": {"id": "any", "url": secure.url(), "ca_bundle": "ca.pem"}}
        assert ask_once("prod", tables=tables, base=tmp_path).text == ANSWER
    assert error.kind is ErrorKind.UNREACHABLE
    assert "ca_bundle" in error.message


@pytest.mark.parametrize(
    ("name", "options", "variables", "words"),
    [
        ("gpt-4o", {}, {"OPENAI_API_KEY": " "}, "OPENAI_API_KEY is not set.*api_key_env"),
        ("gemini-3.8-flash", {}, {"GOOGLE_API_KEY": ""}, "GOOGLE_API_KEY or GEMINI_API_KEY"),
        ("gpt-4o", {"api_key_env": "NO_SUCH_KEY"}, {}, "NO_SUCH_KEY is not set"),
        ("gpt-4o", {"api_key_env": "AIzaSecret"}, {}, "that variable is not set"),
        ("gpt-4o", {"headers_env.X-A": "NO_SUCH"}, {}, "headers_env.X-A .*NO_SUCH"),
        ("gpt-4o", {}, {"OPENAI_API_KEY": "sk-Secret\u2026"}, "outside ASCII"),
        ("gpt-4o", {"headers.X-A": "Secret\nX-B: b"}, {}, "line break"),
        ("gpt-4o", {}, {"OPENAI_BASE_URL": "me:Secret@127.0.0.1"}, "OPENAI_BASE_URL.*not an http"),
        ("gpt-4o", {"ca_bundle": "no-such.pem"}, {}, "no-such.pem cannot be read"),
        ("gpt-4o", {"ca_bundle": __file__}, {}, "holds no certificate"),
        ("hf:./no-such-folder", {}, {}, "no folder ./no-such-folder"),
    ],
)
def test_what_is_missing_is_found_before_any_request(
    server, monkeypatch, name, options, variables, words
):
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    spec = spec_for(name, **options)
    with pytest.raises(SetupError, match=words) as caught:
        check_ready(spec)
    assert "Secret" not in str(caught.value)
    assert not server.log
