"""The commands that only read the log."""

import sys
from typing import TYPE_CHECKING

import click

from foliot.cli import echo, emit_json, json_option, open_log, table

if TYPE_CHECKING:
    from foliot import Log, Progress
    from foliot_tasks.board import Card


@click.command(epilog="Example: foliot status --json")
@json_option
def status(as_json: bool) -> None:
    """List the tasks, one line each."""
    from foliot import dollars
    from foliot_tasks.board import cards

    tasks = cards(open_log())
    if as_json:
        emit_json({"tasks": tasks})
    elif tasks:
        rows = [[c.task, c.state, c.verdict or "-", dollars(c.cost_usd), c.title] for c in tasks]
        echo(table([["TASK", "STATE", "VERDICT", "SPENT", "REQUEST"], *rows]))
    else:
        echo('No tasks yet. Start one with: foliot run "what to change"')


def _task(log: "Log", name: str) -> tuple["Card", "Progress"]:
    from foliot import Refusal, progress_of
    from foliot_tasks.board import find

    card = find(log, name)
    if progress := progress_of(log, [card.task]).get(card.task):
        return card, progress
    raise Refusal(f"{card.task} has not started, so there is nothing to show yet.")


@click.command(epilog="Example: foliot show fix-the-date-parser")
@click.argument("task")
@click.option("--timeline", is_flag=True, help="List what its supervisor saw and did instead.")
@json_option
def show(task: str, timeline: bool, as_json: bool) -> None:
    """Show a task's verdict and its evidence."""
    from foliot_tasks import board, history, summary

    log = open_log()
    if timeline:
        moments = history.timeline(log, board.find(log, task).task)
        if as_json:
            emit_json({"timeline": moments})
        else:
            echo("\n".join(map(str, moments)) or "Nobody has had to step in.")
    elif as_json:
        emit_json(summary.as_json(*_task(log, task), log))
    else:
        summary.print_result(*_task(log, task))


@click.command(epilog="Example: foliot diff fix-the-date-parser | git apply")
@click.argument("task")
def diff(task: str) -> None:
    """Print a task's change as a patch."""
    from foliot_tasks.board import find
    from foliot_tasks.events import TaskBranched

    log = open_log()
    card = find(log, task)
    patches = [e.data["patch"] for e in log.about([card.task]) if e.type == TaskBranched.TYPE]
    if not patches:
        echo(f"{card.task} has no change.", err=True)
    elif not sys.stdout.isatty():
        sys.stdout.buffer.write(log.blobs.get(patches[-1]))
    else:
        for line in log.blobs.text(patches[-1]).removesuffix("\n").split("\n"):
            echo(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))


@click.command("log", epilog="Example: foliot log fix-the-date-parser")
@click.argument("task", required=False)
@json_option
def log(task: str | None, as_json: bool) -> None:
    """Print the event log or, for one task, its events and transcripts."""
    from foliot_tasks.board import find
    from foliot_tasks.history import lines

    events = open_log()
    entries = events.about([find(events, task).task]) if task else events.read()
    if as_json:
        keys = ("seq", "time", "type", "subject", "data")
        emit_json({"events": [{key: getattr(each, key) for key in keys} for each in entries]})
        return
    for entry in entries:
        for line in lines(entry, events, transcripts=task is not None):
            echo(line)
