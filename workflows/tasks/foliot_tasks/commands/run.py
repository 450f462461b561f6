"""`foliot run`."""

import sys
from pathlib import Path
from typing import Any

import click

from foliot.cli import json_option, open_kernel, run_async
from foliot_tasks.commands.judging_options import judging_options
from foliot_tasks.commands.options import order_options, pick, request_options


@click.command(epilog='Example: foliot run "fix the date parser" --check "pytest -q"')
@request_options
@order_options
@judging_options
@json_option
def run(request: str | None, file: Path | None, as_json: bool, **flags: Any) -> None:
    """Hand a task to an agent, and judge its work from evidence.

    The work is left on the branch foliot/TASK. Exits 0 for pass, 1 for fail, 3 for review and 4
    for error.
    """
    from foliot_tasks.foreground import report, run_task
    from foliot_tasks.judging import Judging
    from foliot_tasks.ordering import Order, read_request

    text, kernel = read_request(request, file), open_kernel()
    progress = run_async(run_task(kernel, text, pick(Order, flags), pick(Judging, flags)))
    sys.exit(report(kernel, progress, as_json=as_json))
