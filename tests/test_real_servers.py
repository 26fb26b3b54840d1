"""SmolLM2-135M behind llama.cpp and Ollama, which `make test-servers` installs."""

import itertools
import os
import re
import select
import shlex
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from model_fixtures import Stop
from tests.loopback.asking import both_ways
from tests.real_model import downloaded as downloaded
from tests.real_model import free_port, replies, serving

pytestmark = pytest.mark.servers

INSTALLED = Path(__file__).parent.parent / ".venv/servers"
NAME = "smollm2:135m"
TASK = "sum_of_sequence"
WINDOW = 512
# Terms of a sum. Each takes 4 tokens, and the rest of a chat prompt takes 48.
SHORT, A_THIRD_OF_THE_WINDOW, NEARLY_THE_WINDOW, TOO_LONG = 3, 31, 115, 200
MODELFILE = '''FROM ./weights
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER num_thread 1
'''
CALLER = "caller"
EXAMPLES = "".join(
    f"<|im_start|>user\nSequence: {terms}<|im_end|>\n<|im_start|>assistant\n"
    f'<tool_call>add_numbers {{"terms": [{terms}] }}</tool_call><|im_end|>\n'
    for terms in ("12, 85", "47, 30", "96, 21")
)
CALLFILE = '''FROM smollm2:135m
PARAMETER repeat_penalty 1
TEMPLATE """{{ if .Tools }}EXAMPLES{{ end }}{{ range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if .ToolCalls }}<tool_call>{{ range .ToolCalls }}{{ .Function }}{{ end }}</tool_call>
{{ end }}{{ end }}<|im_start|>assistant
"""
'''.replace("EXAMPLES", EXAMPLES)

every_api = pytest.mark.parametrize("api", ["chat", "responses", "completions", "anthropic"])


@dataclass(frozen=True)
class Server:
    port: int
    log: Path

    def logged(self, words):
        return self.log.read_text(errors="replace").count(words)


def program(package, name):
    path = INSTALLED / package / "bin" / name
    assert path.exists(), f"{path} is missing: run make test-servers"
    return path


@contextmanager
def running_ollama(home, **settings):
    """Gives the server, and a way to run Ollama's commands against it."""
    port, command = free_port(), program("ollama", "ollama")
    environment = settings | {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
    }

    def call(*arguments):
        done = subprocess.run(
            [command, *arguments], env=environment, cwd=home, capture_output=True, timeout=600
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    server = Server(port, home / f"ollama-{port}.log")
    with serving([command, "serve"], environment, server.log, f"http://127.0.0.1:{port}"):
        yield server, call


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("servers")


@pytest.fixture(scope="module")
def gguf(downloaded, home):
    """Ollama converts the model, and llama.cpp reads the same file."""
    shutil.copytree(downloaded, home / "weights")  # Ollama follows no link out of a folder.
    (home / "Modelfile").write_text(MODELFILE)
    with running_ollama(home) as (_, call):
        call("create", NAME)
        path = re.search(r"^FROM (.+)", call("show", "--modelfile", NAME), re.MULTILINE)[1]
    shutil.rmtree(home / "weights")
    yield path
    shutil.rmtree(home / ".ollama")


@pytest.fixture(scope="module")
def ollama(gguf, home):
    settings = {"OLLAMA_CONTEXT_LENGTH": str(WINDOW), "OLLAMA_NUM_PARALLEL": "1"}
    with running_ollama(home, **settings) as (server, _):
        yield server


@pytest.fixture(scope="module")
def llama_cpp(gguf, home):
    """Unless --parallel is given, it has four slots that share one cache."""
    server = Server(free_port(), home / "llama.cpp.log")
    command = [program("llama.cpp", "llama-server"), "--model", gguf, "--alias", NAME, "--offline"]
    command += f"-c {WINDOW} --threads 1 --host 127.0.0.1 --port {server.port}".split()
    health = f"http://127.0.0.1:{server.port}/health"
    with serving(command, {"HOME": str(home)}, server.log, health):
        yield server


@pytest.fixture(scope="module", params=["llama_cpp", "ollama"])
def either(request):
    return request.getfixturevalue(request.param)


@contextmanager
def in_step(server, requests):
    """A way to the server that holds the first requests back until all of them have been sent."""
    barrier, arrived = threading.Barrier(requests, timeout=180), itertools.count()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            select.select([self.request], [], [])
            if next(arrived) < requests:
                barrier.wait()
            with socket.create_connection(("127.0.0.1", server.port)) as far, suppress(OSError):
                other = {self.request: far, far: self.request}
                while data := (end := select.select(other, [], [])[0][0]).recv(2**16):
                    other[end].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.05]).start()
        try:
            yield replace(server, port=relay.server_address[1])
        finally:
            relay.shutdown()
    assert next(arrived) >= requests
    assert not barrier.broken, f"{requests} requests were never in flight together"


def ask(project, server, level, *flags, samples=1, limit=4, api="chat", stream=False):
    model = f"anthropic:{NAME}" if api == "anthropic" else f"{NAME} --model-option api={api}"
    ran = project.pytest(
        *f"--model {model} --model-url http://127.0.0.1:{server.port}/v1".split(),
        *f"--model-option stream={str(stream).lower()} --max-tokens {limit}".split(),
        *f"-m {TASK} --levels {level} --samples {samples} --threshold none".split(),
        *flags,
    )
    return ran, replies(ran, TASK, level, samples)


def assert_blames_the_window(ran, level, *words):
    case = ran.case(TASK, level)
    assert (case["truncated"], case["wrong"], case["no_answer"]) == (1, 0, 0)
    printed = " ".join(ran.output.split())
    for phrase in ("did not fit the context window", *words):
        assert phrase in printed
    assert "--max-tokens" not in printed


def assert_all_were_read(found):
    for reply in found:
        assert reply.stop is Stop.TOKEN_LIMIT
        assert (reply.input_tokens, reply.output_tokens) == (172, 4)
        assert reply.text.strip()


def test_a_plain_run_grades_whole_replies(project, either):
    # Left alone, the model goes on for a hundred tokens.
    end_soon = '--model-option=extra_body.stop=[",", ".", ":"]'
    ran, found = ask(project, either, SHORT, end_soon, samples=2, limit=64)
    for reply in found:
        assert (reply.stop, reply.served_model) == (Stop.DONE, NAME)
        assert reply.text.strip()
    case, usage = ran.case(TASK, SHORT), ran.summary["usage"]
    assert case["correct"] + case["wrong"] + case["no_answer"] == 2
    assert (usage["requests"], usage["input_tokens"]) == (2, 2 * 60)


@every_api
def test_a_stream_adds_up_to_the_plain_reply(project, either, api):
    (_, [plain]), (_, [streamed]) = (
        ask(project, either, SHORT, api=api, stream=stream) for stream in (False, True)
    )
    assert plain.text.strip()
    assert (plain.stop, plain.output_tokens, plain.served_model) == (Stop.TOKEN_LIMIT, 4, NAME)
    assert 40 < plain.input_tokens < 70
    same = {"response_id": plain.response_id, "seconds": plain.seconds}
    assert replace(streamed, **same) == plain


@every_api
@both_ways
def test_llama_cpp_refuses_a_prompt_that_is_too_long(project, llama_cpp, api, stream):
    ran, _ = ask(project, llama_cpp, TOO_LONG, api=api, stream=stream)
    assert_blames_the_window(ran, TOO_LONG, f"exceeds the available context size ({WINDOW} tokens)")


@every_api
@both_ways
def test_ollama_cuts_a_prompt_that_is_too_long_in_silence(project, ollama, api, stream):
    cuts = ollama.logged("truncating input prompt")
    ran, [reply] = ask(project, ollama, TOO_LONG, api=api, stream=stream)
    assert ollama.logged("truncating input prompt") > cuts
    assert reply.text
    assert_blames_the_window(ran, TOO_LONG, f"cut the prompt to {WINDOW}", "OLLAMA_CONTEXT_LENGTH")


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_llama_cpp_ends_a_reply_at_the_window(project, llama_cpp, api):
    ran, _ = ask(project, llama_cpp, NEARLY_THE_WINDOW, limit=12, api=api)
    assert_blames_the_window(ran, NEARLY_THE_WINDOW, "--ctx-size")


@both_ways
def test_ollama_drops_part_of_the_prompt_to_go_on_with_a_reply(project, ollama, stream):
    ran, _ = ask(project, ollama, NEARLY_THE_WINDOW, limit=12, stream=stream)
    assert_blames_the_window(ran, NEARLY_THE_WINDOW, "outgrew", "OLLAMA_CONTEXT_LENGTH")


@pytest.mark.parametrize(("api", "stream"), [("chat", False), ("chat", True), ("anthropic", True)])
def test_llama_cpps_full_cache_costs_no_problem_its_reply(project, llama_cpp, api, stream):
    overflows = llama_cpp.logged("Context size has been exceeded")
    with in_step(llama_cpp, 4) as server:
        ran, found = ask(project, server, A_THIRD_OF_THE_WINDOW, samples=4, api=api, stream=stream)
    assert llama_cpp.logged("Context size has been exceeded") > overflows
    assert ran.summary["usage"]["requests"] > 4
    assert_all_were_read(found)


def test_ollama_answers_more_requests_at_once_than_its_one_slot(project, ollama):
    with in_step(ollama, 4) as server:
        _, found = ask(project, server, A_THIRD_OF_THE_WINDOW, samples=4)
    assert ollama.logged(" Parallel:1 ")
    assert_all_were_read(found)


def reaching(server, flags):
    return shlex.split(f"--model {NAME} --model-url http://127.0.0.1:{server.port}/v1 {flags}")


def test_a_table_is_read_whole_or_counts_as_truncated(project, either):
    flags = "-m table_lookup --levels 20,100 --samples 1 --max-tokens 4 --concurrency 1"
    ran = project.pytest(*reaching(either, flags), "--threshold=none")
    (fits,), (too_long,) = (replies(ran, "table_lookup", n, 1) for n in (20, 100))
    assert (fits.input_tokens > 200, fits.stop in (Stop.DONE, Stop.TOKEN_LIMIT)) == (True, True)
    assert too_long.stop in (Stop.CONTEXT_WINDOW, Stop.PROMPT_CUT)
    assert "1 problem did not fit the context window" in ran.output


@both_ways
def test_the_schema_shapes_the_reply(project, either, stream):
    flags = "-m json_output --levels 2 --samples 1 --max-tokens 12 --threshold none"
    ran = project.pytest(*reaching(either, f"{flags} --model-option stream={str(stream).lower()}"))
    (reply,) = replies(ran, "json_output", 2, 1)
    assert re.match(r'\{\s*"first"\s*:', reply.text)


def test_a_model_without_tools_is_recorded_without_them(project, ollama):
    flags = f"-m 'tool_call or {TASK}' --levels 3 --samples 1 --max-tokens 2 --threshold none"
    ran = project.pytest(*reaching(ollama, flags))
    assert ran.code == 0
    assert "does not support tools" in ran.case("tool_call", 3)["note"]
    assert "tool_call is left out" in project.symgate("baseline", "accept").output


@pytest.fixture(scope="module")
def calling_ollama(gguf, home):
    """The model knows no tools, so its template shows it calls, which it copies badly."""
    (home / "Callfile").write_text(CALLFILE)
    with running_ollama(home, OLLAMA_CONTEXT_LENGTH=str(WINDOW)) as (server, call):
        call("create", CALLER, "--file", "Callfile")
        (home / "Callfile").write_text(f"{CALLFILE}PARSER qwen3-coder\n")
        call("create", f"{CALLER}-xml", "--file", "Callfile")
        yield server


@both_ways
def test_a_call_that_ollama_drops_in_silence_is_a_miss(project, calling_ollama, stream):
    flags = "-m tool_call --levels 2 --samples 2 --max-tokens 40 --threshold none --concurrency 1"
    flags += f" --model {CALLER} --model-option stream={str(stream).lower()}"
    ran = project.pytest(*reaching(calling_ollama, flags))
    for reply in replies(ran, "tool_call", 2, 2):
        assert (reply.text, reply.tool_calls, reply.output_tokens > 0) == ("", (), True)
    assert (ran.case("tool_call", 2)["no_answer"], ran.summary["usage"]["requests"]) == (2, 2)


@both_ways
def test_a_call_that_ollama_cannot_parse_is_a_miss_after_a_control(project, calling_ollama, stream):
    flags = "-m tool_call --levels 2 --samples 1 --max-tokens 40 --threshold none"
    flags += f" --model {CALLER}-xml --model-option stream={str(stream).lower()}"
    ran = project.pytest(*reaching(calling_ollama, flags))
    (reply,) = replies(ran, "tool_call", 2, 1)
    assert (ran.case("tool_call", 2)["no_answer"], ran.summary["usage"]["requests"]) == (1, 2)
    assert reply.detail == "EOF"


def test_an_unchanged_server_shows_no_sign_of_change(project, either):
    flags = "--levels 3 --samples 12 --max-tokens 4 --model-option logprobs=true --concurrency 1"
    project.pytest(*reaching(either, f"{flags} -m {TASK} --threshold none"))
    assert project.symgate("baseline", "accept").code == 0
    ran = project.pytest(*reaching(either, f"{flags} -m unchanged"))
    assert [sign["status"] for sign in ran.summary["signs"]] == [*["passed"] * 5, "xfailed"]
