"""Test runners. Every one is armed for every run, so it is found however the command wraps it."""

from collections.abc import Iterable
from typing import Protocol

from foliot import Edit, Ran, Room, Trial
from foliot_check_tests.results import Result
from foliot_check_tests.runners.pytest import Pytest


class Runner(Protocol):
    def arm(self, room: Room, command: str, env: dict[str, str]) -> tuple[str, dict[str, str]]:
        """Return the command and variables with which this runner, if it runs, leaves a report."""

    def read(self, room: Room, ran: Ran) -> Iterable[Result]: ...

    def loads(self, edit: Edit, trial: Trial) -> bool:
        """Whether the runner or its interpreter would pick up this edit by itself."""


RUNNERS: tuple[Runner, ...] = (Pytest(),)
