"""The kernel's own commands."""

import click

from foliot.cli.console import echo, emit_json, json_option, table
from foliot.cli.places import open_log
from foliot.errors import BadInput
from foliot.installed import installed_plugins
from foliot.text import counted


@click.command(epilog="Example: foliot replay --verify")
@click.option("--verify", "is_asked", is_flag=True, help="Check everything that the log records.")
@json_option
def replay(is_asked: bool, as_json: bool) -> None:
    """Check the log's chain and blobs, and recompute every verdict."""
    from foliot.replay import verify

    if not is_asked:
        raise BadInput("replay has one mode. Run `foliot replay --verify`.")
    result = verify(open_log())
    if as_json:
        emit_json(result)
        return
    echo(
        f"Verified {counted(result.events, 'event')} and {counted(result.blobs, 'blob')}; "
        f"recomputed {counted(result.verdicts, 'verdict')}."
    )
    if result.torn_bytes:
        echo(f"An unfinished last line of {result.torn_bytes} bytes will be set aside as a blob.")


@click.command(epilog="Example: foliot plugins --json")
@json_option
def plugins(as_json: bool) -> None:
    """List the installed agents, sandboxes, checkers and other plugins."""
    columns = ("kind", "name", "package", "version")
    rows = [[getattr(each, column) for column in columns] for each in installed_plugins()]
    if as_json:
        emit_json({"plugins": [dict(zip(columns, row, strict=True)) for row in rows]})
    else:
        echo(table([[column.upper() for column in columns], *rows]))
