"""`foliot demo`."""

import sys

import click


@click.command(epilog="Example: foliot demo --supervised")
@click.option("--supervised", is_flag=True, help="Watch a stuck worker get steered back instead.")
@click.option("--sandbox", metavar="NAME", help="By default, one that confines everything.")
def demo(supervised: bool, sandbox: str | None) -> None:
    """Watch a false "done" get caught and repaired. It needs no key."""
    from foliot_tasks.demo import perform

    sys.exit(perform(sandbox, supervised=supervised))
