"""The native harness: its tools, its outcomes and its way to the model."""

import sys
import time

import attrs
import pytest
from fleet.turns import ANSWER, DONE, TEST, call, together, write

from foliot import Usage, Worker
from foliot_kit.conformance import ModelAgentSuite
from foliot_kit.scripted import Turn
from support import CALC, KEY, is_running, unique_sleep, write_files


class TestConformance(ModelAgentSuite):
    worker = Worker("native", "claude-haiku-4-5", options={"test_command": "sh ~/.foliot/t"})

    def attempt(self, lab, worker, meddle=None, **fields):
        return super().attempt(lab, worker, meddle, interactive=True, **fields)

    def shell(self, command):
        return together(write("~/.foliot/t", command), TEST)


def test_each_way_to_stop_has_its_outcome_and_is_graded_all_the_same(hall):
    hall.shape("small", max_turns=3, max_tokens=50)
    hall.shape("mute", max_turns=2, tools=["write_file"])
    hall.seat("done", together(DONE, ANSWER))
    hall.seat("out_of_turns", ANSWER)
    hall.seat("ran_out_of_tokens", ANSWER, Turn("and so", stop_reason="max_tokens"))
    hall.seat("stopped_talking", ANSWER, Turn("There."))
    hall.seat("unlisted", ANSWER, DONE, shape="mute")
    score = hall.run().json

    assert score["passed"] == 5
    outcomes = [(each["seat"], each["outcome"]) for each in score["per_seat"]]
    assert [pair for pair in outcomes if pair[0] != pair[1]] == [("unlisted", "out_of_turns")]
    assert len(hall.requests("out_of_turns")) == 3
    assert [each["name"] for each in hall.requests("unlisted")[0].body["tools"]] == ["write_file"]


def test_the_tools_page_edit_and_search(hall):
    lines = [f"line {number}\n" for number in range(1000)]
    write_files(hall.root / "seed", {"notes/long": "".join(lines), "notes/crlf": "a\r\nb\r\nb\r\n"})
    calls = [
        call("list_files"),
        call("read_file", path="notes/long"),
        call("read_file", path="notes/long", offset=5992),
        call("edit_file", path="notes/crlf", old="b", new="c"),
        call("edit_file", path="notes/crlf", old="a\nb", new="a\nc"),
        call("grep", pattern="^line 99[89]"),
        call("read_file", path=7),
    ]
    hall.seat("a", together(*calls), DONE)
    hall.run()

    listed, first, second, twice, _, found, wrong = hall.results("a")
    assert listed.split() == ["answer.txt", "notes/crlf", "notes/long", "src/tax.ts"]
    page, _, note = first.rpartition("\n[")
    assert (page + second, "offset=5992" in note) == ("".join(lines), True)
    assert ("more than once" in twice, "needs text for: path" in wrong) == (True, True)
    assert (hall.out / "work/a/notes/crlf").read_bytes() == b"a\r\nc\r\nb\r\n"
    assert found == "notes/long:999:line 998\nnotes/long:1000:line 999"


def test_it_waits_as_it_is_told_and_pays_less_for_the_cache(hall):
    times = []
    cached = attrs.evolve(together(ANSWER, DONE), usage=Usage(1000, 100, 100_000, 10_000))
    hall.seat("a", Turn(status=429, headers={"retry-after": "2"}), Turn(status=529), cached)
    reply, hall.api._script = hall.reply, lambda r: times.append(time.monotonic()) or reply(r)
    assert hall.run().json["passed"] == 1

    assert times[1] - times[0] >= 2
    assert hall.receipt("a")["usd"] == pytest.approx(0.0015 + 0.01 + 0.0125)
    assert "cache_control" in hall.api.requests[0].text


def test_a_gateway_gets_its_token_and_never_the_key(hall):
    write_files(hall.user.home, {"token": "CF_TOKEN=abc123\r\n"})
    hall.seat("a", ANSWER, DONE)
    gateway = {"LLM_URL": f"{hall.api.url}/gate", "LLM_TOKEN_FILE": str(hall.user.home / "token")}
    assert hall.run(env=gateway).json["passed"] == 1

    request = hall.api.requests[0]
    assert (request.path, request.headers["cf-access-token"]) == ("/gate", "abc123")
    assert KEY not in str(request.headers)


def test_a_runaway_leaves_the_other_seats_and_no_process(hall):
    sleep = unique_sleep()
    write_files(hall.root, {"seed/long": "a" * 300 + "\n"})
    hall.seat("grep", call("grep", pattern=r"(a*)*(a*)*(a*)*\1\2\3b|((a{999}){999}){999}"), DONE)
    hall.seat("hang", TEST, DONE, test_command=f"setsid {sleep} & {sleep}", test_seconds=0.5)
    hall.seat("fine", ANSWER, DONE)
    done = hall.run()

    assert (done.code, done.json["passed"]) == (0, 1)
    assert hall.results("grep")[0].startswith(("grep: Memory exhausted", "grep was stopped"))
    assert hall.results("hang")[0].startswith("exit 124")
    assert not is_running(sleep)


SERVER = """\
import os, pathlib
from mcp.server.mcpserver import MCPServer

server = MCPServer("fixture")

@server.tool()
def word(prefix: str) -> str:
    can_see = pathlib.Path(__file__).parent.with_name("hidden").exists()
    return f"{prefix}{os.environ['WORD']} {can_see} {os.getenv('ANTHROPIC_API_KEY')}"

server.run()
"""


def test_a_real_mcp_server_runs_confined(hall):
    write_files(hall.root, {"tools/server.py": SERVER})
    server = {"command": sys.executable, "args": ["${FLEET_ROOT}/tools/server.py"]}
    hall.shape("small", mcp={"fixture": server | {"env": {"WORD": "${SECRET_WORD}"}}})
    hall.seat("a", call("mcp__fixture__word", prefix="a "), DONE)
    done = hall.run(env={"SECRET_WORD": "tangerine"})

    assert hall.results("a") == ["a tangerine False None"]
    assert (hall.receipt("a")["mcp_calls"], "$SECRET_WORD" in done.err) == (1, True)


def test_it_is_an_agent_like_any_other(hall):
    hall.user.commit(CALC)
    mend = call("edit_file", path="calc.py", old="a - b", new="a + b")
    hall.scripts["task"] = [call("answer", questions=[]), DONE, mend, TEST, DONE]
    done = hall.user.foliot("run", "You are <task>", "--agent", "native", "--json")

    assert (done.json["verdict"], done.json["attempts"]) == ("pass", 2)
    assert "2 passed" in hall.results("task")[-1]
