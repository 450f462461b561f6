"""The events that a task adds to its attempt's. Both have the task's id as their subject."""

from typing import ClassVar

import attrs

from foliot import Blob


@attrs.frozen
class TaskOpened:
    TYPE: ClassVar[str] = "task.opened"
    title: str
    repository: str


@attrs.frozen
class TaskBranched:
    TYPE: ClassVar[str] = "task.branched"
    branch: str
    commit: str
    tree: str
    """The hash of the change that the commit holds, as in a verdict."""
    patch: Blob
