import asyncio
import signal
import subprocess
import sys
from contextlib import AsyncExitStack

import aiohttp
import polars as pl
import pytest
from click.testing import CliRunner

from waymask_sdc.queries import FrozenTable, audit_log, freeze
from waymask_server.analysts.service import serving_analysts
from waymask_server.analysts.tokens import issue_token
from waymask_server.cli import main

STAFF = pl.DataFrame(
    {"age": [30, 40, 50, 51, 52, 60], "salary": [10.0, 20, 31.5, 40, 50, 60], "bonus": [5, 1, 9, 2, 3, 4]}
)
ATTACKS = [[f"{measure} where age >= {age}" for age in (50, 51)] for measure in ("sum(salary)", "max(bonus)")]


@pytest.fixture
def tokens(tmp_path):
    freeze(STAFF, tmp_path, ["age"], sums=["salary"], maxima=["bonus"])
    return [issue_token(tmp_path, name) for name in ("first", "second")]


async def send(url, token, query=None, path="/v1/query", method="POST", **body):
    headers = {"Authorization": f"Bearer {token}"}
    async with aiohttp.request(
        method, url + path, headers=headers, **(body or {"json": {"query": query}})
    ) as reply:
        return reply.status, await reply.json() if reply.content_type == "application/json" else None


def disclosed(queries, replies):
    answered = [query for query, (status, _) in zip(queries, replies, strict=True) if status == 200]
    assert answered
    return audit_log(STAFF, answered).fixed.height


@pytest.mark.parametrize("sound", [True, False])
@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("attack", ATTACKS, ids=["sums", "maxima"])
async def test_differencing_fails(tmp_path, tokens, attack, restart, sound, monkeypatch):
    if not sound:  # a table that forgets its history
        monkeypatch.setattr(
            FrozenTable, "_caught_up", lambda table, name: (table.secrets[name].auditor(6), 0)
        )
    async with serving_analysts(tmp_path) as url:
        replies = [await send(url, tokens[0], query) for query in attack[: 1 if restart else 2]]
    if restart:
        async with serving_analysts(tmp_path) as url:
            replies.append(await send(url, tokens[1], attack[1]))
    assert [reply["people"] for _, reply in replies] == [4, 3]
    assert disclosed(attack, replies) == (0 if sound else 1)


@pytest.mark.parametrize("services", [1, 2])
@pytest.mark.parametrize("attack", ATTACKS, ids=["sums", "maxima"])
async def test_two_analysts_at_once_get_one_answer(tmp_path, tokens, attack, services):
    async with AsyncExitStack() as stack:
        urls = [await stack.enter_async_context(serving_analysts(tmp_path)) for _ in range(services)]
        replies = await asyncio.gather(
            *(send(urls[-turn], tokens[turn], attack[turn]) for turn in (0, 1) * 5)
        )
    assert [status for status, _ in replies] in ([200, 403] * 5, [403, 200] * 5)
    assert disclosed(attack * 5, replies) == 0


async def test_answers_columns_and_who_asked(tmp_path, tokens):
    async with serving_analysts(tmp_path) as url:
        assert await send(url, tokens[1], "mean(salary)") == (200, {"people": 6, "answer": 35.25})
        _, table = await send(url, tokens[0], path="/v1/table", method="GET")
    assert table == {
        "people": 6,
        "public": {"age": "number"},
        "secret": {"salary": ["sum", "mean"], "bonus": ["max"]},
    }
    with FrozenTable(tmp_path) as frozen:
        assert frozen.history()["analyst"].to_list() == ["second"]


async def test_only_a_current_token_is_let_in(tmp_path, tokens):
    def analyst(*arguments):
        return CliRunner().invoke(main, ["analyst", str(tmp_path), *arguments]).output.strip()

    async with serving_analysts(tmp_path) as url:
        renewed = analyst("first")
        assert analyst() == "first\nsecond"
        analyst("second", "--revoke")
        statuses = [
            (await send(url, token, "count"))[0] for token in (*tokens, "", "../frozen.sqlite", renewed)
        ]
        assert (await send(url, "", path="/v1/table", method="GET"))[0] == 401
    assert statuses == [401, 401, 401, 401, 200]
    assert not any(renewed.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"count", 400),
        (b"\xff", 400),
        (b'{"query": 7}', 400),
        (b'{"query": "sum(salary)", "analyst": "other"}', 400),
        (b'{"query": "sum(salary) where salary > 9"}', 400),
        pytest.param(b"[" * 50_000, 400, id="deep"),
        pytest.param(b" " * 100_000, 413, id="large"),
    ],
)
async def test_bad_requests_record_nothing(tmp_path, tokens, body, status):
    async with serving_analysts(tmp_path) as url:
        assert (await send(url, tokens[0], data=body))[0] == status
    with FrozenTable(tmp_path) as frozen:
        assert frozen.history().is_empty()


async def test_an_answer_outlives_a_killed_service(tmp_path, tokens):
    command = [sys.executable, "-m", "waymask_server", "serve-analysts", tmp_path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            status, _ = await send(process.stdout.readline().split()[-1], tokens[0], ATTACKS[0][0])
        finally:
            process.send_signal(signal.SIGKILL)
    async with serving_analysts(tmp_path) as url:
        assert (status, (await send(url, tokens[0], ATTACKS[0][1]))[0]) == (200, 403)
