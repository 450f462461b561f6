"""`foliot replay --verify`, and what other commands do with a damaged log."""

import subprocess
import sys

import attrs
import pytest

from foliot import ATTEMPT_EVENTS, AttemptJudged, Log, Outcome
from support import FIX, QUICK, task

WITHOUT_PLUGINS = """
import sys

class NoPlugins:
    def find_spec(self, name, *_):
        if name.startswith("foliot_"):
            raise ImportError(name)

sys.meta_path.insert(0, NoPlugins())
from foliot.cli import main
main(["replay", "--verify"])
"""


def test_replay_needs_no_plugin(calc):
    calc.run(FIX, "--check", QUICK)

    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_PLUGINS], env=calc.env)

    assert b"recomputed 1 verdict" in printed


def test_a_forged_verdict_with_a_sound_chain_is_caught(calc):
    name = calc.run("echo >>calc.py", "--check", QUICK)["task"]
    log = Log(calc.data)
    [honest] = [ATTEMPT_EVENTS.decode(e) for e in log.read() if e.type == AttemptJudged.TYPE]
    forged = attrs.evolve(honest, verdict=attrs.evolve(honest.verdict, outcome=Outcome.PASS))
    [entry] = log.append(name, forged)
    calc.damaged_the_log = True

    done = calc.foliot("replay", "--verify")

    assert done.code == 1
    assert f"line {entry.seq}: this verdict does not follow from its evidence" in done.err


def test_no_command_builds_on_a_damaged_log_or_deletes_it(calc):
    name = calc.run("echo >>calc.py", "--check", QUICK)["task"]
    path = calc.data / "log/events.jsonl"
    path.write_bytes(damaged := path.read_bytes().replace(b'"fail"', b'"pass"'))
    line = calc.events("attempt.judged")[0]["seq"]
    calc.damaged_the_log = True

    for command in (["replay", "--verify"], ["status"], ["show", name], ["log"], task(FIX)):
        done = calc.foliot(*command)
        assert (done.code, done.err.count("\n")) == (1, 1)
        assert f"line {line}:" in done.err
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("command", [["replay", "--verify", "--json"], ["status", "--json"]])
def test_reading_an_empty_home_makes_nothing(user, command):
    assert user.foliot(*command).code == 0
    assert not user.data.exists()
