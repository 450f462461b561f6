"""A small Agent Client Protocol agent, which uses the parts that opencode does not."""

import shlex

import pytest

from foliot import Deed, Reason, Worker
from support import FIX

pytestmark = pytest.mark.parametrize("agent", ["acp"])

# It asks before it acts, numbers its requests as the client does, and cannot load a session.
AGENT = """
import json, os, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def update(kind, /, **fields):
    send(method="session/update", params={"update": {"sessionUpdate": kind, **fields}})

def ask(number, method, **params):
    send(id=number, method=method, params=params)
    return json.loads(input())

print("a banner\\n[1]")
for request in map(json.loads, sys.stdin):
    number, result = request["id"], {"protocolVersion": 1, "sessionId": "only"}
    if request["method"] == "session/prompt":
        text = request["params"]["prompt"][0]["text"]
        assert "Mend add" in text and "error" in ask(number, "fs/read_text_file", path="/x")
        update("tool_call", toolCallId="a", title="Mend it", kind="edit")
        update("tool_call_update")
        kinds = {"n": "reject_once", "y": "allow_once"}
        options = [{"optionId": name, "kind": kind} for name, kind in kinds.items()]
        outcome = ask(number, "session/request_permission", options=options)["result"]["outcome"]
        if outcome["optionId"] == "y" and "not done" in text:
            os.system(sys.argv[1])
        update("tool_call_update", toolCallId="a", status="completed")
        for word in ("All ", "done."):
            update("agent_message_chunk", content={"type": "text", "text": word})
        result = {"stopReason": sys.argv[2]}
    send(id=number, result=result)
"""


def worker(command=FIX, stop="end_turn"):
    argv = ["exec", "python3", "-c", AGENT, command, stop]
    return Worker("acp", options={"command": shlex.join(argv)})


def test_it_is_allowed_to_act_and_told_everything_again_if_it_cannot_resume(rig):
    progress = rig.run([], worker=worker(), attempts=2)

    assert (progress.verdict.outcome, len(progress.rounds)) == ("pass", 2)
    assert rig.transcript(progress) == [
        (Deed.CALLED, "Mend it"),
        (Deed.RETURNED, ""),
        (Deed.SAID, "All done."),
    ]


def test_a_limit_of_its_own_is_not_finishing(rig):
    ending = rig.run([], worker=worker(stop="max_tokens")).ending

    assert (ending.reason, "max_tokens" in ending.summary) == (Reason.GAVE_OUT, True)


def test_work_that_was_done_before_a_crash_is_judged(rig):
    progress = rig.run([], worker=worker(f"{FIX}; kill -9 $PPID"), attempts=2)

    assert (progress.verdict.outcome, progress.ending.reason) == ("pass", Reason.CRASHED)
