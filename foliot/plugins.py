"""One kernel's plugins, each imported when its name is first used."""

import functools
from collections.abc import Iterable
from typing import Any, cast

import pluggy

from foliot import hookspecs
from foliot.contracts import (
    Agent,
    Checker,
    ModelApi,
    Notifier,
    Relay,
    Sandbox,
    Supervisor,
    Workspaces,
)
from foliot.errors import Refusal
from foliot.installed import Installed, find, installed_plugins
from foliot.settings import Host

__all__ = ["Plugins"]


class Plugins:
    """Objects that were handed to the kernel are asked first, then what is installed."""

    def __init__(self, host: Host, given: Iterable[object]) -> None:
        self._host = host
        self._given = _manager(given)
        self._parts: dict[tuple[str, str], object] = {}

    @functools.cached_property
    def installed(self) -> list[Installed]:
        return installed_plugins()

    def names(self, kind: str) -> list[str]:
        return [each.name for each in self.installed if each.kind == kind]

    def agent(self, name: str) -> Agent:
        return cast("Agent", self._part("agent", name))

    def sandbox(self, name: str) -> Sandbox:
        return cast("Sandbox", self._part("sandbox", name))

    def checker(self, name: str) -> Checker:
        return cast("Checker", self._part("checker", name))

    def notifier(self, name: str) -> Notifier:
        return cast("Notifier", self._part("notifier", name))

    def supervisor(self, name: str) -> Supervisor:
        return cast("Supervisor", self._part("supervisor", name))

    def workspaces(self, name: str) -> Workspaces:
        return cast("Workspaces", self._part("workspaces", name))

    def api(self, name: str) -> ModelApi:
        return cast("ModelApi", self._part("api", name))

    def relay(self) -> Relay:
        return cast("Relay", self._part("relay", "default"))

    def _part(self, kind: str, name: str) -> object:
        if (kind, name) not in self._parts:
            part = self._ask(self._given, kind, name)
            self._parts[kind, name] = self._load(kind, name) if part is None else part
        return self._parts[kind, name]

    def _load(self, kind: str, name: str) -> object:
        plugin = find(self.installed, kind, name)
        try:
            # A manager of its own, so that one plugin can neither break nor answer for another.
            part = self._ask(_manager([plugin.load()]), kind, name)
        except Refusal:
            raise
        except Exception as error:
            raise plugin.broken(error) from error
        if part is None:
            raise plugin.broken(LookupError(f"its foliot_{kind} hook returned nothing"))
        return part

    def _ask(self, manager: pluggy.PluginManager, kind: str, name: str) -> Any:
        return getattr(manager.hook, f"foliot_{kind}")(name=name, host=self._host)


def _manager(plugins: Iterable[object]) -> pluggy.PluginManager:
    manager = pluggy.PluginManager("foliot")
    manager.add_hookspecs(hookspecs)
    for plugin in plugins:
        manager.register(plugin)
    return manager
