"""What is installed, read from package metadata without importing any of it."""

from collections.abc import Sequence
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

from foliot.errors import BadInput, NoReading
from foliot.text import suggestion

__all__ = ["Installed", "installed_plugins"]

GROUPS = {
    "foliot.agents": "agent",
    "foliot.sandboxes": "sandbox",
    "foliot.checkers": "checker",
    "foliot.notifiers": "notifier",
    "foliot.supervisors": "supervisor",
    "foliot.workspaces": "workspaces",
    "foliot.apis": "api",
    "foliot.relays": "relay",
    "foliot.commands": "command",
}


class Installed(NamedTuple):
    kind: str
    name: str
    entry_point: EntryPoint

    @property
    def package(self) -> str:
        return self.entry_point.dist.name if self.entry_point.dist else "unknown"

    @property
    def version(self) -> str:
        return self.entry_point.dist.version if self.entry_point.dist else "unknown"

    def load(self) -> Any:
        try:
            return self.entry_point.load()
        except Exception as error:
            raise self.broken(error) from error

    def broken(self, error: Exception) -> NoReading:
        return NoReading(
            f"the {self.kind} {self.name!r} from {self.package} {self.version} is broken "
            f"({type(error).__name__}: {error}). Upgrade or remove that package."
        )


def installed_plugins() -> list[Installed]:
    found = entry_points()
    return [
        Installed(kind, each.name, each)
        for group, kind in GROUPS.items()
        for each in sorted(found.select(group=group), key=lambda each: each.name)
    ]


def find(plugins: Sequence[Installed], kind: str, name: str) -> Installed:
    of_kind = [each for each in plugins if each.kind == kind]
    match [each for each in of_kind if each.name == name]:
        case [only]:
            return only
        case []:
            remedy = suggestion(name, [each.name for each in of_kind])
            raise BadInput(f"no {kind} named {name!r} is installed; {remedy}")
        case rivals:
            packages = " and ".join(each.package for each in rivals)
            raise BadInput(f"{packages} both provide the {kind} {name!r}. Remove one of them.")
