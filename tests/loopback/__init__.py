"""A server on 127.0.0.1 that stands in for the providers, and refuses what they refuse.

    with Loopback() as server:
        os.environ |= server.env("anthropic")       # base URL and key, for the SDK
        server.hook = lambda ask: Status(429, retry_after=1) if ask.attempt == 1 else None
        ...
        assert max(ask.in_flight for ask in server.log) <= 16

`env` takes "openai", "anthropic" or "gemini", or nothing for all three. They want `server.key`,
and serve any id of their family that is not in `server.retired`. `server.url("compatible")` is for
`--model-url`: like vLLM, it takes any model and needs no key. `env` also takes "azure",
"bedrock" or "vertex"; the last puts its key in VERTEX_TOKEN, for `api_key_env`.

Left alone, it answers every task correctly from the prompt (`solve`), and any other prompt with
"I do not know." To a sequence it answers with a call if `add_numbers` is on offer, and with JSON if
there is a schema. Both count towards the prompt's tokens. Like OpenAI, it takes tools for GPT-5.6
and later only through the Responses API, unless the effort is none.

`hook` is called in the server's thread with each valid `Ask`, batch rows included. An Ask has
`system`, `user`, `schema`, `tools` (their names) and `logprobs` in one form for all providers. The
hook returns None for that default, a str to say, or one of these, which each provider renders in
its own shape:

    Say(text, reasoning=)   Wrong()    Refusal()   CutOff()   NullContent()   Overflow()
    Delay(seconds, then)    Hang()     Drop()      Quota()    Status(code, message, retry_after=)
    Html()    NoChoices()   UnknownStop()          Raw(body, status, content_type, headers)
    Hold(until, then)       waits until a function returns true
    Expire()                a batch row that is never run

`Say` also takes these. Whatever it leaves out is as in the right answer.

    calls=[(name, arguments_text)]      `[]` answers in words; in an unstreamed message of
                                        Anthropic's, arguments that are no JSON object become {}
    input_tokens=, output_tokens=       the counts to report
    served_model=                       for this reply alone
    probabilities=[(token, p)]          sent only to a request that asks; by default each 4
                                        characters of the text get 0.5 to 1, fixed by the prompt

Settable at any time:

    hook, delay             `delay` is seconds before every scripted answer
    admit, refusal_delay    requests in flight; any more get a 429, after so many seconds
    served_model            in place of the model that was asked for
    fingerprint             `system_fingerprint` in chat and completions; at first none
    response_id             a function from an Ask to its reply's id
    retired, retires        ids that get a 404; {id: "YYYY-MM-DD"} for the models endpoint
    aws_keys                {access key: secret key}, whose signatures Bedrock takes
    responses_only          ids that get a 404 except through the Responses API
    window, most_tokens     a context window and an output limit; a token is 4 characters
    hold_batches            while true, no batch ends
    fail_batches            an error code with which OpenAI fails a whole batch
    queue_rows              OpenAI fails a larger batch whole, as over its token limit
    batch_hook              called with the method and path of each call to a batch API; may
                            return a Status, Drop or Hang, and then the call has no effect
    lose_batch_ids          while true, a batch is accepted and the connection then dropped

To read: `log` (every Ask, refused ones too, with times, status and in-flight count), `in_flight`,
`batches` (by id) and `lookups` (ids asked of the models endpoint).

`tests.loopback.asking` has a `server` fixture that also sets the environment:
`from tests.loopback.asking import loopback_server as loopback_server`.

`python -m tests.loopback [--delay S] [--slow-every N --slow-delay S] [--admit N] [--port P]` runs
it as a process for benchmarks. It prints a line of JSON, {"url": ..., "env": {...}}, once it
listens, keeps no log, and gives {"requests": N, "peak": N} at /stats.
"""

from tests.loopback._clouds import event_stream
from tests.loopback._script import (
    Ask,
    CutOff,
    Delay,
    Drop,
    Expire,
    Hang,
    Hold,
    Html,
    NoChoices,
    NullContent,
    Overflow,
    Quota,
    Raw,
    Refusal,
    Say,
    Status,
    UnknownStop,
    Wrong,
)
from tests.loopback._server import Loopback
from tests.loopback._solve import solve

__all__ = [
    "Ask", "CutOff", "Delay", "Drop", "Expire", "Hang", "Hold", "Html", "Loopback", "NoChoices",
    "NullContent", "Overflow", "Quota", "Raw", "Refusal", "Say", "Status", "UnknownStop", "Wrong",
    "event_stream", "solve",
]  # fmt: skip
