"""A plan, from its validation to its score."""

import json
import os
import pty
import subprocess
import sys

import pytest
from fleet.turns import ANSWER, DONE, TEST, TURN_USD, together, write

from foliot_kit.scripted import Turn
from support import ROOT, finish, require_agent, until, write_files


def test_the_example_runs_with_no_key(user):
    require_agent("claude")
    example = [sys.executable, ROOT / "examples/fleet/scripted.py", user.home / "out", "--json"]
    score = json.loads(subprocess.check_output(example, env=user.env))

    seats = {each["seat"]: each for each in score["per_seat"]}
    assert {name: each["graded_pass"] for name, each in seats.items()} == {
        "claude-slug": True,
        "native-pages": False,
        "native-slug": True,
    }
    assert (seats["native-pages"]["outcome"], seats["native-pages"]["scope_denials"]) == ("done", 1)
    assert seats["claude-slug"]["tests_run"] == 1


def test_receipts_say_what_happened_and_a_claim_is_never_the_score(hall):
    hall.seat("right", ANSWER, TEST, DONE)
    hall.seat("wrong", write("answer.txt", "43\n"), DONE)
    done = hall.run()

    assert (done.code, done.json["graded"], done.json["passed"]) == (0, 2, 1)
    assert done.json["usd"] == pytest.approx(5 * TURN_USD)
    expected = {"outcome": "done", "turns": 3, "tool_calls": 2, "tests_run": 1, "tokens_in": 3000}
    assert (expected | {"visible_pass": True, "examined": None}).items() <= hall.receipt(
        "right"
    ).items()
    # Its test command ends in a pipe to tail.
    assert [hall.receipt("wrong")[key] for key in ("visible_pass", "graded_pass")] == [False, False]
    assert "differ" in (hall.out / "items/wrong.grade.txt").read_text()
    assert (hall.out / "work/right/answer.txt").read_text() == "42\n"
    assert (hall.root / "seed/answer.txt").read_text() == "41\n"
    assert hall.user.foliot("fleet", "score", hall.out, "--json").json == done.json


@pytest.mark.parametrize("edit", [{"usd": 0}, {"graded_pass": False}, {"graded_pass": None}, None])
def test_a_score_that_differs_from_its_receipts_is_refused(hall, edit):
    hall.seat("a", ANSWER, DONE)
    hall.run()
    text = edit and json.dumps(hall.receipt("a") | edit)
    write_files(hall.out, {"items/a.json": text})

    done = hall.user.foliot("fleet", "score", hall.out, "--json")
    assert (done.code, done.json["agrees_with_run_json"]) == (1, False)


def test_a_run_in_which_every_seat_errors_is_no_success_and_can_be_run_again(hall):
    hall.seat("a", Turn(status=401))
    done = hall.run()
    assert (done.code, done.json["graded"], hall.receipt("a")["outcome"]) == (4, 0, "model_error")
    assert hall.user.foliot("fleet", "score", hall.out).code == 1

    hall.scripts["a"] = [ANSWER, DONE]
    assert hall.run().json["passed"] == 1


def test_every_mistake_is_named_at_once_before_any_call(hall):
    hall.shape("typo", harness="natve")
    for name, fields in [
        ("twin", {}),
        ("twin", {}),
        ("../up", {}),
        ("a", {"shape": "typo"}),
        ("b", {"prompt_file": "lost.md"}),
        ("c", {"writeable": []}),
    ]:
        hall.seat(name, **fields)
    done = hall.run()

    named = ["'twin' is repeated", "'../up'", "mean 'native'", "lost.md", "mean 'writable'"]
    assert (done.code, [each for each in named if each not in done.err]) == (2, [])
    assert (hall.api.requests, hall.out.exists()) == ([], False)


def test_a_grader_must_fail_on_the_seed_and_count_more_than_zero(hall):
    hall.seat("a", ANSWER, DONE, grade_command="true")
    done = hall.run()
    assert (done.code, "already green" in done.err, hall.api.requests) == (2, True, [])

    hall.seats[0]["grade_command"] = "grep -q 42 answer.txt && echo examined=0"
    assert hall.run().json["passed"] == 0


def test_receipts_come_as_seats_end_and_a_killed_seat_goes_on_from_its_last_turn(hall):
    hall.seat("quick", ANSWER, DONE)
    hall.seat("slow", ANSWER, Turn("Never heard.", delay=600), DONE)
    process = hall.start()
    until(lambda: (hall.out / "items/quick.json").exists() and len(hall.requests("slow")) == 2)
    process.kill()
    finish(process)
    assert "has not ended" in hall.user.foliot("fleet", "score", hall.out).err

    assert hall.run().json["passed"] == 2
    assert len(hall.requests("quick")) == 2
    assert hall.results("slow") == ["Wrote answer.txt."]
    slow = hall.receipt("slow")
    assert (slow["resumed"], slow["turns"], slow["usd"]) == (True, 2, 2 * TURN_USD)


def test_seats_that_the_budget_leaves_make_no_call_and_resume(hall):
    for name in "abc":
        hall.seat(name, together(ANSWER, DONE))
    done = hall.run("--jobs", 1, "--budget-usd", TURN_USD)
    assert (done.code, done.json["passed"], len(hall.api.requests)) == (4, 1, 1)

    assert (hall.run().json["passed"], len(hall.api.requests)) == (3, 3)


def test_a_reused_folder_keeps_no_stale_receipt_and_loses_none(hall):
    hall.seat("old", ANSWER, DONE)
    hall.run()
    hall.seats.clear()
    hall.seat("new", DONE)

    assert [each["seat"] for each in hall.run().json["per_seat"]] == ["new"]
    assert not list(hall.out.glob("items/old*"))
    assert list(hall.out.glob("superseded/*/items/old.json"))


def test_seats_start_together_and_a_terminal_shows_them(hall):
    for name in "abcdef":
        hall.seat(name, Turn("Wait.", delay=600))
    ours, theirs = pty.openpty()
    process = hall.start(stderr=theirs)
    shown = b""
    while shown.rpartition(b"SEAT")[2].count(b"thinking") < 6:
        shown += os.read(ours, 1 << 16)
    until(lambda: len(hall.api.requests) == 6)
    process.terminate()
    assert process.wait() == 130


def test_a_mutation_score_on_request(hall):
    write_files(hall.root, {"seed/calc.py": "def add(a, b):\n    return a - b\n"})
    holds = "python3 -c 'import calc; assert calc.add(2, 0) == 2{}'"
    commands = {
        "test_command": holds.format(""),
        "grade_command": holds.format(" == calc.add(1, 1)"),
    }
    hall.seat(
        "a",
        write("calc.py", "def add(a, b):\n    return a + b\n"),
        DONE,
        writable=["calc.py"],
        **commands,
    )

    assert hall.run("--mutation").json["passed"] == 1
    mutation = hall.receipt("a")["mutation"]
    assert (mutation["killed"], mutation["mutants"]) == (1, 2)


def test_files_as_windows_saves_them_and_a_catalog_elsewhere(hall):
    hall.seat("é a", ANSWER, DONE)
    catalog = (hall.root / "catalog").rename(hall.user.home / "my shapes")
    for path in (catalog / "small.json", hall.plan.with_name("0.md")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b"\r\n")
    done = hall.run(env={"FLEET_CATALOG": str(catalog), "FLEET_ROOT": str(hall.root)})

    assert done.json["passed"] == 1
    assert (
        hall.api.requests[0]
        .body["messages"][0]["content"][0]["text"]
        .startswith("You are <é a>.\n\n")
    )
