"""The floor: threads, http.client and cp, with no framework, no sandbox and no log."""

import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

from job import GRADER, MAX_TOKENS, MODEL, SHELL_TOOL, Job

job = Job.given()


def sit(seat, prompt):
    model = HTTPConnection(job.url.removeprefix("http://"))
    said = [{"role": "user", "content": prompt}]
    request = {"model": MODEL, "max_tokens": MAX_TOKENS, "tools": [SHELL_TOOL], "messages": said}
    with tempfile.TemporaryDirectory() as tree:

        def shell(command):
            return subprocess.run(command, shell=True, cwd=tree, capture_output=True, text=True)

        subprocess.run(["cp", "-r", f"{job.seed}/.", tree], check=True)
        while True:
            model.request("POST", "/v1/messages", json.dumps(request).encode())
            reply = json.load(model.getresponse())
            said.append({"role": "assistant", "content": reply["content"]})
            if reply["stop_reason"] != "tool_use":
                break
            [call] = reply["content"]
            output = shell(call["input"]["command"]).stdout
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
            said.append({"role": "user", "content": [result]})
        did_pass = shell(GRADER).returncode == 0
    Path(f"{seat}.json").write_text(json.dumps([did_pass, said]))
    return did_pass


with ThreadPoolExecutor(job.at_once) as threads:
    print(sum(threads.map(sit, job.prompts, job.prompts.values())), "passed")
