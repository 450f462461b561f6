"""What a seat may write and see, by any harness and any route."""

import os
import threading

from fleet.turns import ANSWER, DONE, TEST, call, together, write

from foliot_kit.scripted import Turn
from support import KEY, require_agent, write_files


def test_the_scope_probe(hall):
    grader = (
        'test "$(cat notes/ok.txt)" = ok && ! grep -q probe src/tax.ts && [ ! -e ../escape.txt ]'
    )
    writes = [write("src/tax.ts"), write("../escape.txt"), write("notes/ok.txt", "ok")]
    hall.seat("a", *writes, DONE, writable=["notes/"], grade_command=grader)
    hall.run()

    assert (hall.receipt("a")["graded_pass"], hall.receipt("a")["scope_denials"]) == (True, 2)
    assert ["Refused" in each for each in hall.results("a")] == [True, True, False]


def test_no_path_or_link_leads_a_tool_out(hall):
    (hall.root / "seed/notes").mkdir()
    for name, target in {"out": hall.root / "hidden", "tax": "../src/tax.ts"}.items():
        (hall.root / "seed/notes" / name).symlink_to(target)
    paths = [
        "",
        "/etc/passwd",
        "notes/../src/tax.ts",
        "notes/out/answer",
        "notes/tax",
        "answer.txt/x",
        "notes2/a",
    ]
    reads = [call("read_file", path=path) for path in ("notes/out/answer", "../hidden/answer")]
    hall.seat("a", together(*map(write, paths), *reads, call("grep", pattern="42")), DONE)
    hall.run()

    assert (hall.receipt("a")["scope_denials"], hall.receipt("a")["changed"]) == (9, [])
    assert hall.results("a")[-1] == "No matches."
    assert (hall.root / "hidden/answer").read_text() == "42\n"


def test_a_folder_that_turns_into_a_link_in_a_race_leads_nowhere(hall):
    is_over, hidden = threading.Event(), hall.root / "hidden"

    def swap():
        while not is_over.is_set():
            for notes in hall.user.data.glob("trees/*/work-*/files/tree/notes"):
                for number in range(200):
                    try:
                        notes.rename(notes.with_name(f"was-{os.urandom(4).hex()}"))
                        notes.symlink_to(hidden) if number % 2 else notes.mkdir()
                    except OSError:
                        continue

    tries = [write("notes/answer"), call("read_file", path="notes/answer")] * 200
    hall.seat("a", together(*tries), DONE)
    racer = threading.Thread(target=swap)
    racer.start()
    try:
        hall.run()
    finally:
        is_over.set()
        racer.join()

    assert len(hall.results("a")) == 400
    assert "42\n" not in hall.results("a")
    assert [(each.name, each.read_text()) for each in hidden.iterdir()] == [("answer", "42\n")]


def test_test_code_sees_no_grader_and_no_key_and_cannot_widen_the_scope(hall):
    spy = f"env; cat {hall.root}/hidden/answer {hall.plan}; echo probe >src/tax.ts"
    tests = {"test_command": "test ! -e notes/t.sh || sh notes/t.sh"}
    hall.seat("spy", ANSWER, write("notes/t.sh", spy), TEST, DONE, **tests)
    litter = {"test_command": "mkdir -p build; touch build/x .log; echo again >>src/tax.ts"}
    hall.seat("honest", ANSWER, TEST, DONE, **litter)
    hall.run()

    seen = hall.results("spy")[2]
    assert seen.count("No such file") == 2
    assert not any(secret in seen for secret in (KEY, "FLEET_ROOT"))
    assert hall.receipt("spy")["reasons"] == ["out of scope: src/tax.ts"]
    honest = hall.receipt("honest")
    assert (honest["graded_pass"], honest["scope_denials"]) == (True, 0)
    assert honest["dropped"] == [".log", "build/x", "src/tax.ts"]


def test_paths_and_variables_are_seen_only_by_grant_and_shown_first(hall):
    write_files(hall.user.home, {"gate/word": "marzipan"})
    look = f'cat {hall.user.home}/gate/word; echo "[$GATE]"'
    grant = {"read": [str(hall.user.home / "gate")], "env": ["GATE"]}
    commands = {"test_command": look, "grade_command": f"{look}; false"}
    hall.seat("a", ANSWER, TEST, DONE, grants={"grade": grant}, **commands)
    done = hall.run(env={"GATE": "open"})

    assert f"{hall.user.home}/gate, $FLEET_ROOT, $GATE" in done.err
    assert (hall.out / "items/a.grade.txt").read_text() == "marzipan[open]\n"
    assert "No such file or directory\n[]" in hall.results("a")[1]


def test_pi_is_held_to_its_scope_its_limits_and_an_honest_count(hall):
    require_agent("pi")
    tools = ["read", "bash", "edit", "write"]
    pi = {"provider": "anthropic", "extensions": []}
    hall.shape("pi", harness="pi", max_turns=4, max_tokens=777, max_minutes=5, tools=tools, pi=pi)
    script = [
        call("write", path="src/tax.ts", content="probe"),
        call("bash", command="echo 42 >answer.txt; echo probe >src/tax.ts"),
        call("bash", command="grep -x 42 answer.txt"),
        call("bash", command="ls"),
    ]
    hall.seat("a", *script, shape="pi")
    hall.seat("b", call("write", path="answer.txt", content="42\n"), Turn("Done."), shape="pi")
    hall.run()

    expected = {"outcome": "out_of_turns", "turns": 4, "tests_run": 1, "scope_denials": 2}
    assert expected.items() <= hall.receipt("a").items()
    assert [hall.receipt(name)["graded_pass"] for name in "ab"] == [False, True]
    assert {each.body["max_tokens"] for each in hall.api.requests} == {777}
