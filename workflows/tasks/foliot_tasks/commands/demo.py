"""`foliot demo`."""

import sys

import click


@click.command(epilog="Example: foliot demo")
@click.option("--sandbox", metavar="NAME", help="By default, one that confines everything.")
def demo(sandbox: str | None) -> None:
    """Watch a false "done" get caught and repaired. It needs no key."""
    from foliot_tasks.demo import perform

    sys.exit(perform(sandbox))
