"""`foliot bench corpus verify`."""

import json
import shutil

import pytest

from support import write_files

GOOD = '. ./calc.sh\ntest "$(add 2 3)" = 5 || exit 1\necho examined=1\n'


def verify(lab, *flags):
    return lab("corpus", "verify", *flags)


def problems(lab, *tasks):
    done = verify(lab.commit(), "--json", "--tasks", ",".join(tasks))
    assert done.code == 1
    return {each["task"]: " ".join(each["problems"]) for each in done.json["tasks"]}


def test_a_sound_corpus_passes_with_suites_last_and_shared_commits_run_once(lab):
    done = verify(lab)

    assert (done.code, done.out.splitlines()[-1]) == (0, "examined=2 defect=1 feature=1 refactor=0")
    assert "[4/4]" in done.err
    assert len(lab.attempts("/suite/")) == 3
    steps = [
        (event["type"], event["subject"].split("/")[3])
        for event in lab.user.events()
        if event["type"] in ("attempt.started", "attempt.stopped")
    ]
    assert steps[:2] == [("attempt.started", "hidden")] * 2
    assert steps[8:] == [("attempt.started", "suite"), ("attempt.stopped", "suite")] * 3
    record = lab.logged("bench.verified")[0]
    assert (record["base_exit"], record["landed_exit"], record["examined"]) == (1, 0, 1)
    assert [each["examined"] for each in record["visible"]] == [1, 1]


def test_a_check_must_tell_base_from_landed(lab):
    cases = {
        "green": ("echo examined=1", "must fail at base"),
        "red": ("exit 1", "must pass at landed"),
        "zero": (GOOD.replace("examined=1", "examined=0"), "0 examined"),
        "not-last": (f"{GOOD}echo done", "no count"),
        "no-runner": ("no-such-runner", "no-such-runner was not found"),
        "absent": (None, "no hidden check"),
    }
    for name, (check, _) in cases.items():
        lab.task(name, check)

    found = problems(lab, *cases)
    assert all(why in found[name] for name, (_, why) in cases.items()), found


def test_a_check_that_only_reads_a_new_file_is_refused(lab):
    lab.commits.append(
        lab.user.commit({"NOTES": "x", "calc.sh": "add() { echo 0; }\n"}, "Note (#6)")
    )
    lab.task("reads", "test -f NOTES && echo examined=1", 2)
    lab.task("honest", '. ./calc.sh; test "$(add 1 1)" = 0 && echo examined=1', 2)

    assert problems(lab, "reads", "honest") == {
        "honest": "",
        "reads": "the hidden check passes on base plus only the added files",
    }


def test_what_can_be_told_without_running_is_refused(lab):
    base, landed, _ = lab.commits
    lab.user.git("checkout", "-q", "-b", "side", base)
    side = lab.user.commit({"calc.sh": "add() { echo 5; }\n"}, "Aside (#4)")
    lab.user.git("checkout", "-q", "main")
    history = {"source": "done.md", "item": "x", "text": "nothing"}
    cases = {
        "missing": ({"landed_sha": "1" * 40}, "has no commit"),
        "nowhere": ({"repository": str(lab.user.home / "gone")}, "cannot be read"),
        "backwards": ({"base_sha": landed, "landed_sha": base}, "no ancestor"),
        "aside": ({"landed_sha": side}, "not on the default branch"),
        "number": ({"pull_request": "https://github.com/acme/calc/pull/44"}, "does not name #44"),
        "history": ({"history": history}, "does not hold the pull request"),
        "marker": ({"request": "The password is wrong."}, "a secret"),
        "diff": ({"request": "Apply\n@@ -1 +1 @@\n"}, "diff syntax"),
        "url": ({"request": "See https://github.com/acme/calc/pull/4"}, "pull request's URL"),
        "sha": ({"request": f"As in {landed[:7]}"}, "names the landed commit"),
        "line": ({"request": "Write add() { echo $(($1 + $2)); }"}, "a line that the landed"),
        "early": ({"clock_at": "2001-01-01T00:00:00Z"}, "before the base commit"),
    }
    for name, (fields, _) in cases.items():
        lab.task(name, None, **fields)
    marks = f"# {base[:7]} {landed[:7]} sh suite.sh $FOLIOT_HOME\n"
    files = {"copy": (lab.user.repo / "suite.sh").read_text(), "a": "npx x", "b": "see ftp://x"}
    lab.task("marked", marks + GOOD, files=files)
    (lab.root / "checks/marked/link").symlink_to("a")

    found = problems(lab, "marked", *cases)
    assert all(why in found[name] for name, (_, why) in cases.items()), found
    for mark in (
        *(
            "names the base",
            "names the landed",
            "visible command",
            "FOLIOT_HOME",
            "(npx)",
            "(ftp://)",
        ),
        *("copy equals a blob", "link is a symbolic link"),
    ):
        assert mark in found["marked"]


def test_a_suite_must_be_green_over_some_tests(lab, tmp_path):
    # Only without a sandbox can a suite remember that it ran before.
    lab.user.config.parent.mkdir(parents=True)
    lab.user.config.write_text('sandbox = "none"')
    flaky = f"mkdir {tmp_path / 'ran'} && exit 1; echo 1 passed"
    cases = {
        "red": ({"visible_check": "false"}, "red in both runs"),
        "flaky": ({"visible_check": flaky}, "flaky"),
        "empty": ({"visible_check": "echo 0 passed"}, "zero tests"),
        "setup": ({"setup": "exit 3"}, "setup `exit 3` exited 3"),
    }
    for name, (fields, _) in cases.items():
        lab.task(name, GOOD, **fields)

    found = problems(lab, *cases)
    assert all(why in found[name] for name, (_, why) in cases.items()), found
    assert len(lab.attempts("red/suite/base")) == 2


def test_a_deadline_is_neither_a_red_nor_a_reason_to_run_again(lab):
    lab.task("add", GOOD, visible_check="sleep 900")
    lab.rules({"suite_timeout": 0.2})
    assert "killed at its deadline" in problems(lab, "add")["add"]
    assert len(lab.attempts("suite/base")) == 1

    lab.task("add", "sleep 900")
    lab.rules({"check_timeout": 0.2})
    assert "must fail at base, and is killed" in problems(lab, "add")["add"]


def test_the_corpus_must_be_committed_counted_and_not_empty(lab):
    write_files(lab.root, {"checks/add/check.sh": f"# edited\n{GOOD}"})
    lab.rules(defect=2, feature=1)
    done = verify(lab)
    assert done.code == 1
    assert "not committed" in done.out
    assert "expects defect=2, and there are 1" in done.out

    for name in ("add", "half"):
        shutil.rmtree(lab.root / "corpus/v1" / name)
    lab.rules()
    done = verify(lab.commit())
    assert (done.code, done.out.splitlines()[-1]) == (1, "examined=0 defect=0 feature=0 refactor=0")
    assert "zero tasks" in done.out


def test_a_check_that_git_ignores_is_not_committed(lab):
    write_files(lab.root, {".gitignore": "*.txt", "checks/add/data.txt": "unseen by git"})

    assert "not committed" in verify(lab.commit(), "--tasks", "add").out


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"colour": "red"}, "unknown key 'colour'"),
        ({"class": "chore"}, "class must be one of"),
        ({"id": "other"}, "its folder's name"),
        ({"request_sha256": "0" * 64}, "not the request's hash"),
        ({"request": "x" * 4001}, "over 4,000"),
        ({"base_sha": "main"}, "40 hex"),
        ({"clock_at": "2026-03-01T12:00:00"}, "with a zone"),
        ({"scope": {}}, "scope must be"),
    ],
)
def test_a_malformed_task_is_refused_by_name(lab, fields, complaint):
    lab.task("add", GOOD, **fields)
    done = verify(lab.commit(), "--tasks", "add")

    assert done.code == 1
    assert complaint in done.out
    assert "add/task.json" in done.out


def test_files_from_windows_and_a_repository_by_url_are_read_alike(lab):
    lab.task("add", GOOD, repository=f"file://{lab.user.repo}")
    for name in ("checks/add/check.sh", "corpus/v1/add/task.json", "corpus/v1/corpus.json"):
        path = lab.root / name
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")

    assert verify(lab.commit(), "--tasks", "add").code == 0


def test_a_log_of_the_go_program_is_left_intact(lab):
    line = json.dumps({"seq": 1, "type": "bench.verified", "actor": "bench", "data": {}, "v": 1})
    write_files(lab.user.data, {"log/events.jsonl": f"{line}\n"})
    lab.user.damaged_the_log = True

    for done in (verify(lab), lab("report"), lab.run()):
        assert done.code == 1
        assert "move it aside" in done.err
    assert (lab.user.data / "log/events.jsonl").read_text() == f"{line}\n"


ON_THE_CLOCK = """
import assert from "node:assert";
import fs, { statSync } from "node:fs";
import { execSync } from "node:child_process";
import { open, stat } from "node:fs/promises";
import { promisify } from "node:util";

const then = Date.parse("2091-03-01T12:00:00Z");
const near = (time) => assert(Math.abs(time - then) < 120e3, `${time}`);
fs.writeFileSync("new", "");
const stats = [
  statSync("new"), await stat("new"), await promisify(fs.lstat)("new"),
  await (await open("new")).stat(),
];
[Date.now(), new Date(), ...stats.flatMap((each) => [each.mtime, each.ctimeMs])].forEach(near);
near(Number(statSync("new", { bigint: true }).mtimeNs / 1000000n));
near(Number(execSync("node -p 'Date.now()'")));
fs.utimesSync("new", new Date(5e12), 5e9);
assert.equal(Math.round(statSync("new").mtimeMs), 5e12);
assert(stats[0].mtime instanceof Date && new Date(0).getTime() === 0 && Date().includes("2091"));
assert.equal(statSync("absent", { throwIfNoEntry: false }), undefined);
await new Promise((done) => setTimeout(done, 5));
"""


def test_nodes_clock_and_file_times_move_together(lab):
    lab.user.env["PATH"] += f":{shutil.which('node').rpartition('/')[0]}"
    check = f"node .bench-check/clock.mjs || exit 1\n{GOOD}"
    suite = "node -p 'new Date().getUTCFullYear() + \" passed\"'"
    fields = {"files": {"clock.mjs": ON_THE_CLOCK}, "visible_check": suite}
    lab.task("add", check, clock_at="2091-03-01T13:00:00+01:00", **fields)
    lab.task("wall", check, **fields)

    found = problems(lab, "add", "wall")
    assert found["add"] == ""
    assert "must pass at landed" in found["wall"]
    assert [each["examined"] for each in lab.logged("bench.verified")[0]["visible"]] == [2091] * 2


def test_a_node_that_stays_on_the_wall_clock_is_refused(lab):
    write_files(lab.user.home, {"tools/node": "#!/bin/sh\ndate +%s000\n"})
    lab.user.env["PATH"] = f"{lab.user.home / 'tools'}:{lab.user.env['PATH']}"
    lab.task("add", GOOD, clock_at="2091-03-01T12:00:00Z")

    assert "does not read within 120 seconds" in problems(lab, "add")["add"]
