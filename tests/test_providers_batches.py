"""Both batch APIs over HTTP."""

import time

import pytest

from model_fixtures import ErrorKind, ModelError, Prompt, Stop
from model_fixtures.client import BatchClient, BatchProgress
from model_fixtures.connect import supports_batch
from tests import loopback as act
from tests.loopback.asking import client_for, every_provider, run, spec_for
from tests.loopback.asking import loopback_server as loopback_server

both_providers = pytest.mark.parametrize("name", ["gpt-4o", "claude-haiku-4-5"])


def rows(count):
    return {f"{n:032x}": Prompt(f"Expression: {n} * 2", "Multiply.") for n in range(count)}


async def results(client, batch_id):
    return {int(row, 16): result async for row, result in client.batch_results(batch_id)}


async def round_trip(client, count):
    return await results(client, await client.submit_batch(rows(count), "tag"))


@every_provider
def test_supports_batch_agrees_with_the_client(server, name):
    client = client_for(name)
    assert isinstance(client, BatchClient) == supports_batch(spec_for(name)) == ("gem" not in name)
    run(client, client.close())


@both_providers
def test_another_process_picks_a_batch_up_and_matches_rows_by_id(server, name):
    server.hold_batches = True
    submitter, client = client_for(name, stream=True), client_for(name)
    batch_id = run(submitter, submitter.submit_batch(rows(500), "tag"))

    async def work():
        assert not (await client.poll_batch(batch_id)).ended
        server.hold_batches = False
        assert await client.poll_batch(batch_id) == BatchProgress(ended=True, done=500)
        return await results(client, batch_id)

    texts = {n: reply.text for n, reply in run(client, work()).items()}
    assert texts == {n: f"The answer is {2 * n}." for n in range(500)}
    assert {ask.body["temperature"] for ask in server.log} == {0}


def test_another_runs_batch_changes_no_setting(server):
    server.hook = lambda ask: act.Status(400, "No temperature")
    other, ours = client_for("claude-sonnet-4-6"), client_for("claude-haiku-4-5")
    batch_id = run(other, other.submit_batch(rows(3), "tag"))
    assert len(run(ours, results(ours, batch_id))) == 3
    assert ours.facts.sent["temperature"] == 0


@both_providers
def test_each_row_has_its_own_fate(server, name):
    fates = [
        (act.Expire(), ErrorKind.SERVER),
        (act.Status(500), ErrorKind.SERVER),
        (act.Status(400), ErrorKind.REJECTED),
        (act.Quota(), ErrorKind.QUOTA),
        (act.UnknownStop(), ErrorKind.GARBLED),
        (act.Html(), ErrorKind.GARBLED),
        (act.Overflow(), Stop.CONTEXT_WINDOW),
        (act.CutOff(), Stop.TOKEN_LIMIT),
        (act.Refusal(), Stop.REFUSED),
        (act.Wrong(), Stop.DONE),
    ]
    server.hook = lambda ask: fates[ask.number - 1][0]
    client = client_for(name)
    found = run(client, round_trip(client, len(fates)))
    kinds = [getattr(found[n], "kind", None) or found[n].stop for n in range(len(fates))]
    assert kinds == [fate for _, fate in fates]


@both_providers
def test_a_default_refused_in_a_batch_is_mended_in_the_next(server, name):
    server.hook = lambda ask: (
        act.Status(400, "No temperature") if "temperature" in ask.body else None
    )
    client = client_for(name)

    async def work():
        return await round_trip(client, 3), await round_trip(client, 3)

    first, second = run(client, work())
    assert [error.kind for error in first.values()] == [ErrorKind.SERVER] * 3
    assert [reply.stop for reply in second.values()] == [Stop.DONE] * 3


@both_providers
def test_a_batch_whose_id_was_lost_is_found_among_many(server, name):
    client = client_for(name)

    async def work():
        since, server.lose_batch_ids = time.time(), True
        with pytest.raises(ModelError) as caught:
            await client.submit_batch(rows(3), "mine")
        assert caught.value.kind is ErrorKind.DROPPED
        server.lose_batch_ids = False
        for _ in range(101):
            await client.submit_batch(rows(1), "another")
        return await client.recent_batches("mine", 3, since)

    assert run(client, work()) == ["batch_1"]


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("token_limit_exceeded", ErrorKind.RATE_LIMIT),
        ("model_not_found", ErrorKind.RETIRED),
        ("invalid_request", ErrorKind.REJECTED),
    ],
)
def test_a_batch_refused_whole_gives_each_row_the_reason(server, code, kind):
    server.fail_batches = code
    client = client_for("gpt-4o")
    assert [error.kind for error in run(client, round_trip(client, 2)).values()] == [kind, kind]


@both_providers
def test_a_bad_key_and_an_unknown_batch_are_errors(server, name):
    client = client_for(name)

    async def work():
        with pytest.raises(ModelError) as unknown:
            await client.poll_batch("batch_9")
        server.key = "another"
        with pytest.raises(ModelError) as refused:
            await client.submit_batch(rows(1), "tag")
        return unknown.value.kind, refused.value.kind

    assert run(client, work()) == (ErrorKind.REJECTED, ErrorKind.AUTH)
