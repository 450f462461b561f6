"""The Messages API that all contenders call. Usage: model.py SECONDS_PER_CALL

It prints its port, and once its input is closed, how many calls it served and the most at once.
It is asyncio and keeps no conversation, so that it costs little beside what is measured.
"""

import asyncio
import json
import os
import sys

from aiohttp import web
from job import STEPS

from foliot import Usage
from foliot_kit.anthropic import Messages
from foliot_kit.scripted import Request, Turn


def next_turn(request):
    done = sum(message["role"] == "assistant" for message in request.body["messages"])
    tools = {tool["name"]: tool for tool in request.body["tools"]}

    def call(name, text):
        return [(name, {next(iter(tools[name]["input_schema"]["properties"])): text})]

    if "list_files" in tools:
        calls = [STEPS[done][1:]] if done < len(STEPS) else call("done", "done")
    elif done < len(STEPS):
        calls = call("bash", STEPS[done][0])
    elif "submit" in tools:  # how Inspect's agent finishes
        calls = call("submit", "done")
    elif (word := "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT") in request.text:  # and mini-swe-agent
        calls = call("bash", f"echo {word}")
    else:
        calls = []
    return Turn(None if calls else "done", calls, Usage(input=1000, output=50))


async def main(latency):
    dialect, counts = Messages(), {"calls": 0, "open": 0, "most_open": 0}

    async def answer(incoming):
        request = Request(incoming.path, {}, json.loads(await incoming.read()))
        if aside := dialect.aside(request):
            return web.json_response(aside)
        counts["calls"] += 1
        counts["open"] += 1
        counts["most_open"] = max(counts["most_open"], counts["open"])
        await asyncio.sleep(latency)
        counts["open"] -= 1
        if not request.body.get("stream"):
            return web.json_response(dialect.whole(next_turn(request), request))
        start, end = dialect.events(next_turn(request), request)
        return web.Response(body=b"".join(start + end), content_type="text/event-stream")

    site = web.Server(answer, access_log=None)
    server = await asyncio.get_running_loop().create_server(site, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(os.read, 0, 1)
    print(json.dumps(counts))


if __name__ == "__main__":
    asyncio.run(main(float(sys.argv[1])))
