"""Azure OpenAI, and Claude on Bedrock and Vertex. Every lookup of credentials is replaced."""

import re
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from model_fixtures import ErrorKind, Stop
from model_fixtures._endpoint import endpoint_of
from model_fixtures.connect import check_ready
from model_fixtures.errors import SetupError
from model_fixtures.prices import price_of
from model_fixtures.redaction import redactor
from tests import loopback as act
from tests.loopback.asking import (
    ANSWER,
    ask_once,
    attempt,
    both_ways,
    client_for,
    persist,
    run,
    spec_for,
)
from tests.pasting import curl, needs_curl
from tests.server_bodies import events

AZURE = "azure:prod"
BEDROCK = "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0"
VERTEX = "vertex:claude-haiku-4-5@20251001"
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123"
TOKEN = {VERTEX: {"api_key_env": "VERTEX_TOKEN"}}
SMALL = ("-m", "multiplication", "--levels", "2", "--samples", "30")
every_cloud = pytest.mark.parametrize("name", [AZURE, BEDROCK, VERTEX])


@pytest.fixture(autouse=True)
def found(server, monkeypatch, tmp_path):
    """What the libraries' lookups find, in place of the lookups: at first, nothing."""
    from google.auth.exceptions import DefaultCredentialsError

    found = SimpleNamespace(aws=None, google=None)

    def google_default(scopes):
        if found.google is None:
            raise DefaultCredentialsError("Your default credentials were not found.")
        return found.google, "their-project"

    monkeypatch.setattr("google.auth.default", google_default)
    monkeypatch.setattr(
        "botocore.credentials.CredentialResolver.load_credentials", lambda _: found.aws
    )
    monkeypatch.setattr("botocore.loaders.Loader.CUSTOMER_DATA_PATH", str(tmp_path))
    variables = server.env("azure") | server.env("bedrock") | server.env("vertex")
    variables |= {
        "AWS_CONFIG_FILE": str(tmp_path / "config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "CLOUD_ML_REGION": "us-east5",
        "ANTHROPIC_VERTEX_PROJECT_ID": "our-project",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return found


@pytest.fixture
def aws(server, found, monkeypatch):
    from botocore.credentials import Credentials

    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")  # As CI sets a secret that is not there.
    server.aws_keys = {"ASIAMADEUP1": "made/up+Secret1", "ASIAMADEUP2": "made/up+Secret2"}
    found.aws = Credentials("ASIAMADEUP1", "made/up+Secret1", "session-Token-1")
    return found.aws


class GoogleCredentials:
    def __init__(self, server):
        self.server, self.valid, self.token, self.renewals, self.error = (
            server,
            False,
            None,
            0,
            None,
        )

    def refresh(self, request):
        if self.error:
            raise self.error
        self.renewals += 1
        self.valid, self.token = True, f"ya29.made-up-{self.renewals}"
        self.server.key = self.token


def ask(name, **settings):
    return ask_once(name, **TOKEN.get(name, {}), **settings)


@both_ways
@every_cloud
def test_a_reply(server, name, stream):
    reply = ask(name, stream=stream)
    (asked,) = server.log
    assert (reply.text, reply.stop) == (ANSWER, Stop.DONE)
    assert (reply.input_tokens, reply.output_tokens) == (asked.input_tokens, 5)
    assert f"{asked.provider}:{asked.model}" == name
    assert (asked.body["temperature"], bool(asked.body.get("stream"))) == (0, stream)


@both_ways
@every_cloud
@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (act.CutOff(), Stop.TOKEN_LIMIT),
        (act.Refusal(), Stop.REFUSED),
        (act.Overflow(), Stop.CONTEXT_WINDOW),
        (act.Status(429), ErrorKind.RATE_LIMIT),
        (act.Status(503), ErrorKind.SERVER),
        (act.Status(424, "ModelStreamErrorException"), ErrorKind.SERVER),
        (act.Html(), ErrorKind.GARBLED),
        (act.Drop(), ErrorKind.DROPPED),
    ],
)
def test_each_way_of_ending(server, name, stream, action, expected):
    server.hook = lambda _: action
    result = ask(name, stream=stream)
    assert (getattr(result, "kind", None) or result.stop) is expected


@every_cloud
def test_a_bad_key_and_an_unknown_model(server, name):
    server.retired.add(name.partition(":")[2])
    assert ask(name).kind is ErrorKind.RETIRED
    server.key = "another"
    assert ask(name).kind is ErrorKind.AUTH


@every_cloud
def test_a_cloud_gets_nothing_that_is_meant_for_the_models_maker(server, monkeypatch, name):
    for variable in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(variable, "for-the-maker")
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, "X-Own: for-the-maker")
    assert ask(name, headers={"X-Team": "evals"}).text == ANSWER
    assert "for-the-maker" not in str(server.log[0].headers)
    assert server.log[0].headers["X-Team"] == "evals"


def test_the_api_version_goes_with_a_temperature_and_is_recorded(server):
    old, new = client_for(BEDROCK), client_for("bedrock:global.anthropic.claude-haiku-5-5")
    assert [run(client, attempt(client)).text for client in (old, new)] == [ANSWER, ANSWER]
    version = {"anthropic_version": "bedrock-2023-05-31"}
    assert old.facts.sent == version | {"max_tokens": 4096, "temperature": 0}
    assert new.facts.sent == {"max_tokens": 32_000}


@pytest.mark.parametrize("ending", ["/", "/openai", "/openai/v1/", "/openai/deployments/other"])
def test_azures_endpoint_is_taken_in_any_form(server, monkeypatch, ending):
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT")
    assert ask(AZURE, endpoint=server.url("azure") + ending).text == ANSWER


def test_azure_takes_a_token_and_switches_to_the_responses_api(server, monkeypatch):
    server.key, server.responses_only = "an-Entra-token-1", {"prod"}
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", server.key)
    client = client_for(AZURE)
    assert run(client, persist(client)).text == ANSWER
    assert server.log[-1].path == "/azure/openai/v1/responses"


@both_ways
def test_the_model_in_azures_header_is_the_one_that_was_served(server, stream):
    header = {"x-ms-served-model": "gpt-6-luna-2026-08-07"}
    output = [{"type": "message", "content": [{"text": ANSWER}]}]
    body = {"model": "prod", "status": "completed", "output": output}
    answer = events({"type": "response.completed", "response": body}) if stream else act.Raw(body)
    server.hook = lambda _: replace(answer, headers=header)
    assert ask(AZURE, api="responses", stream=stream).served_model == "gpt-6-luna-2026-08-07"


@pytest.mark.parametrize(
    ("name", "usd"), [("azure:gpt-4o", 2.5), (BEDROCK, 1.1), (VERTEX, 1), (AZURE, None)]
)
def test_a_cloud_has_its_own_price_list(project, server, name, usd):
    price = price_of(spec_for(name))
    assert (price and price.cost(1000, 0) * 1000) == pytest.approx(usd)
    options = ["--model-option=api_key_env=VERTEX_TOKEN"] if name == VERTEX else []
    ran = project.pytest(*SMALL, "--samples=2", "--model", name, "--max-cost=5", *options)
    assert ran.code == (0 if usd else 4)


@both_ways
@pytest.mark.parametrize("name", [BEDROCK, f"bedrock:{PROFILE}"])
def test_bedrock_signs_with_aws_keys(server, aws, name, stream):
    assert ask(name, stream=stream, region="eu-west-1", temperature="none").text == ANSWER
    (asked,) = server.log
    assert (asked.signer, asked.model) == ("ASIAMADEUP1", name.partition(":")[2])
    assert asked.headers["X-Amz-Security-Token"] == "session-Token-1"
    assert "/eu-west-1/bedrock/" in asked.headers["Authorization"]
    aws.secret_key = "wrong"
    assert ask(name).kind is ErrorKind.AUTH


def test_renewed_aws_keys_are_used_and_all_are_hidden(server, aws):
    client = client_for(BEDROCK)
    echo = "ASIAMADEUP1 session-Token-1 ASIAMADEUP2 session-Token-2"

    async def work():
        await attempt(client)
        aws.access_key, aws.secret_key = "ASIAMADEUP2", "made/up+Secret2"
        aws.token, server.hook = "session-Token-2", lambda _: act.Status(403, echo)
        return await attempt(client)

    assert " ".join(["[hidden]"] * 4) in run(client, work()).message
    assert [asked.signer for asked in server.log] == ["ASIAMADEUP1", "ASIAMADEUP2"]


@pytest.mark.parametrize(
    ("exception", "kind"),
    [
        ("throttlingException", ErrorKind.RATE_LIMIT),
        ("validationException", ErrorKind.REJECTED),
        ("modelStreamErrorException", ErrorKind.GARBLED),
    ],
)
def test_an_exception_in_bedrocks_stream(server, exception, kind):
    start = ("message_start", {"type": "message_start", "message": {}})
    server.hook = lambda _: act.event_stream([start, (exception, {"message": "Not now."})])
    error = ask(BEDROCK, stream=True)
    assert (error.kind, "Not now." in error.message) == (kind, True)


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-9] + b"x" + b[-8:]])
def test_a_damaged_stream_is_no_reply(server, damage):
    end = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
    whole = act.event_stream([("message_delta", end)])
    server.hook = lambda _: act.Raw(damage(whole.body), content_type=whole.content_type)
    assert ask(BEDROCK, stream=True).kind is ErrorKind.GARBLED


def test_vertex_renews_its_token_and_outlasts_a_failure_to(server, found, monkeypatch):
    from google.auth.exceptions import TransportError

    monkeypatch.delenv("ANTHROPIC_VERTEX_PROJECT_ID")
    found.google = google = GoogleCredentials(server)
    client = client_for(VERTEX)

    async def work():
        assert (await attempt(client)).text == ANSWER
        google.valid, google.error = False, TransportError("No route.")
        assert (await attempt(client)).kind is ErrorKind.UNREACHABLE
        google.error, server.hook = None, lambda _: act.Status(400, f"Seen: {google.token}")
        return await attempt(client)

    assert "Seen: [hidden]" in run(client, work()).message
    assert google.renewals == 2
    assert "/projects/their-project/locations/us-east5/" in server.log[0].path


@pytest.mark.parametrize(
    ("name", "unset", "options", "words"),
    [
        (AZURE, "AZURE_OPENAI_ENDPOINT", {}, "Set AZURE_OPENAI_ENDPOINT"),
        (AZURE, "AZURE_OPENAI_API_KEY", {}, "AZURE_OPENAI_API_KEY is not set"),
        (AZURE, "", {"endpoint": "me:Secret@resource"}, "not an http"),
        (BEDROCK, "AWS_REGION", {}, "Set AWS_REGION"),
        (BEDROCK, "", {"region": "example.com/"}, "'example.com/' is not one"),
        (BEDROCK, "AWS_BEARER_TOKEN_BEDROCK", {}, "AWS_ACCESS_KEY_ID"),
        (VERTEX, "CLOUD_ML_REGION", TOKEN[VERTEX], "Set CLOUD_ML_REGION"),
        (VERTEX, "ANTHROPIC_VERTEX_PROJECT_ID", TOKEN[VERTEX], "project=ID"),
        (VERTEX, "", {}, "gcloud auth application-default login"),
        ("vertex:gemini-3.8-flash", "", {}, "only Claude"),
        ("bedrok:claude", "", {}, "Did you mean 'bedrock'"),
        ("us.anthropic.claude-haiku-5-5", "", {}, "'bedrock:us.anthropic.claude-haiku-5-5'"),
    ],
)
def test_what_is_missing_is_named_before_any_request(
    server, monkeypatch, name, unset, options, words
):
    monkeypatch.delenv(unset, raising=False)
    with pytest.raises(SetupError, match=re.escape(words)) as caught:
        client_for(name, **options)
    assert "Secret" not in str(caught.value)
    assert not server.log


@pytest.mark.parametrize(("name", "module"), [(BEDROCK, "boto3"), (VERTEX, "google")])
def test_a_missing_extra_is_named(monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SetupError, match=re.escape(f"'symgate[{name.partition(':')[0]}]'")):
        check_ready(spec_for(name))


@pytest.mark.parametrize("region", ["global", "us", "eu", "europe-west1"])
def test_the_default_addresses_are_the_sdks(monkeypatch, region):
    """Only the addresses are compared: nothing is sent."""
    from anthropic import AnthropicBedrock, AnthropicVertex

    monkeypatch.delenv("ANTHROPIC_BEDROCK_BASE_URL")
    monkeypatch.delenv("ANTHROPIC_VERTEX_BASE_URL")
    for name, theirs in (
        (BEDROCK, AnthropicBedrock(aws_region=region, api_key="made-up")),
        (VERTEX, AnthropicVertex(region=region, access_token="made-up")),
    ):
        with theirs:
            ours = endpoint_of(spec_for(name, region=region)).base_url
            assert ours == str(theirs.base_url).rstrip("/")


@pytest.mark.parametrize("name", ["azure:gpt-4o", "bedrock:nova", "vertex:latest", "vortex:7b"])
def test_a_gateway_still_gets_such_a_name_whole(server, name):
    assert ask_once(name, url=server.url()).text == ANSWER
    assert server.log[0].model == name


def test_the_clouds_own_address_is_not_taken_for_a_gateway():
    with pytest.raises(SetupError, match="endpoint=URL"):
        spec_for(AZURE, url="https://ours.openai.azure.com/openai/v1")


def test_where_a_model_runs_shapes_no_reply_and_secrets_are_hidden(monkeypatch):
    variables = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    variables += ("AWS_BEARER_TOKEN_BEDROCK", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")
    for number, variable in enumerate(variables, 1):
        monkeypatch.setenv(variable, f"Secret-{number}")
    spec = spec_for(VERTEX, region="eu", project="p", endpoint="http://127.0.0.1/v1?key=Secret-0")
    assert spec.shaping() == spec_for(VERTEX).shaping()
    assert "Secret" not in redactor(spec)(" ".join(f"Secret-{n}" for n in range(7))) + repr(spec)


@every_cloud
def test_a_gate_from_baseline_to_red_and_through_an_outage(project, server, name):
    token = ("--model-option", "api_key_env=VERTEX_TOKEN") if name == VERTEX else ()
    flags = (*SMALL, "--model", name, *token)
    refused = project.pytest(*flags, "--batch")
    assert (refused.code, "--batch needs" in refused.output, server.log) == (4, True, [])
    assert project.pytest(*flags).code == 0
    assert project.symgate("baseline", "accept").code == 0
    server.hook = lambda _: act.Status(503, f"Down for {server.key}")
    down = project.pytest(*flags, "--model-option", "attempts=1")
    assert down.code == 75
    stored = b"".join(file.read_bytes() for file in down.folder.rglob("*") if file.is_file())
    assert server.key.encode() not in stored + down.output.encode()
    server.hook = lambda _: act.Wrong()
    assert project.pytest(*flags, "--model-option", "stream=true").code == 1


@needs_curl
@every_cloud
def test_show_prints_the_request_that_a_cloud_was_sent(project, server, name):
    options = ["--model-option=api_key_env=VERTEX_TOKEN"] * (name == VERTEX)
    project.pytest(*SMALL, "--samples=1", "--model", name, *options)
    output = project.symgate("show", "multiplication[2]", 0).output
    curl(output)
    first, again = ((ask.path, ask.body, ask.status) for ask in server.log)
    assert (again, server.key in output) == (first, False)
