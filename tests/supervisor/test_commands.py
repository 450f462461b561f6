"""Real agents scripted into a loop, the timeline, replay and the demo."""

import itertools

import pytest

from foliot_kit.anthropic import scripted_anthropic
from foliot_kit.openai import scripted_openai
from foliot_kit.scripted import Turn
from support import FIX, KEY, QUICK, require_agent

STEER = "From foliot's supervisor"
BRISK = "[plugins.supervisor]\nassessment_min_interval_seconds = 0.2\n"


def configure(user, text):
    user.config.parent.mkdir(parents=True)
    user.config.write_text(text)


def claude(user, respond):
    def bash(command):
        return Turn(calls=[("Bash", {"command": command})]) if command else Turn("Done.")

    api = scripted_anthropic(lambda request: bash(respond(request)))
    user.use(api)
    return api, ("--agent", "claude", "--model", "claude-sonnet-4-5")


def codex(user, respond):
    def shell(command):
        return Turn(calls=[("exec_command", {"cmd": command})]) if command else Turn("Done.")

    api = scripted_openai(lambda request: shell(respond(request)))
    user.env |= {"OPENAI_BASE_URL": f"{api.url}/v1", "OPENAI_API_KEY": KEY}
    return api, ("--agent", "codex")


def run(user, agent, respond):
    require_agent(agent.__name__)
    api, flags = agent(user, respond)
    with api:
        limits = ("--attempts", "1", "--budget-usd", "50", "--timeout", "300")
        done = user.foliot(
            "run", "Mend add", *flags, *limits, "--check", QUICK, "--no-intake", "--json"
        )
    return done.json, api.requests


@pytest.mark.parametrize("agent", [claude, codex])
def test_a_real_agent_in_a_loop_is_steered_and_its_model_hears_it(calc, agent):
    configure(calc, BRISK)
    after_the_steer = iter([FIX])

    def respond(request):
        return next(after_the_steer, None) if STEER in request.text else "cat calc.py"

    result, requests = run(calc, agent, respond)

    assert (result["verdict"], result["ending"]["reason"]) == ("pass", "finished")
    assert "keeps being run, with the same result" in requests[-1].text
    # One response may have been under way. The request after it must carry the steer.
    kinds = [event["type"] for event in calc.events()]
    assert kinds[kinds.index("agent.steered") :].count("model.used") <= 3
    timeline = calc.foliot("show", result["task"], "--timeline").out
    assert "worker_stuck 0.95" in timeline
    assert "steer: `" in timeline


def test_polling_and_a_silent_test_are_left_alone_but_a_loop_is_steered_then_stopped(calc):
    calc.commit({"probe": "#!/bin/sh\nsleep 1; exit 1\n", "suite": "#!/bin/sh\nsleep 3\n"})
    configure(calc, BRISK + "policy.steering_grace_seconds = 1\n")
    healthy = ["sleep 0.1; cat calc.py"] * 8 + ["./probe"] * 7 + ["./suite"]
    commands = itertools.chain(healthy, itertools.repeat("ls"))

    result, _ = run(calc, claude, lambda request: next(commands))

    assert (result["verdict"], result["ending"]["reason"]) == ("fail", "stopped")
    acts = [event["data"]["summary"] for event in calc.events("supervisor.intervened")]
    assert [each.partition(" keeps")[0] for each in acts] == ["steer: `ls`", "stop: `ls`"]

    def replay(*settings):
        flags = [word for each in settings for word in ("--set", each)]
        return calc.foliot("supervisor", "replay", result["task"][:8], *flags, "--json")

    logged = calc.events()
    assert replay().json["changed"] == 0
    lax = replay("stuck_threshold=0.99").json
    assert {step["would_be"]["action"] for step in lax["steps"]} == {"continue"}
    assert lax["changed"] == 2
    text = calc.foliot("supervisor", "replay", result["task"], "--set", "stuck_threshold=1").out
    assert "2 of " in text
    for mistake, words in (("stuck=0.6", "unknown key"), ("stuck_threshold", "NAME=NUMBER")):
        done = replay(mistake)
        assert (done.code, words in done.err) == (2, True)
    assert calc.events() == logged


def test_the_supervised_demo_needs_no_key(user):
    done = user.foliot("demo", "--supervised")

    assert done.code == 0, done.err
    assert done.out.index(STEER) < done.out.index("PASS")
