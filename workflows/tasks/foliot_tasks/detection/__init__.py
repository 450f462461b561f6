"""Telling from a project's files how it is set up and checked."""

import re
from collections.abc import Mapping, Sequence

from foliot_tasks.detection.compiled import cargo, go
from foliot_tasks.detection.files import Files
from foliot_tasks.detection.node import node
from foliot_tasks.detection.python import python
from foliot_tasks.project import Project

__all__ = ["Files", "detect"]

# Each kind of project, and the programs that cannot work until its setup has run. A bare `pytest`
# is not among them: whoever types that has an environment already.
_KINDS = (
    (python, r"uv run|\.venv/bin/\w+"),
    (node, r"npm|npx|pnpm|yarn|node"),
    (go, r"go"),
    (cargo, r"cargo"),
)


def detect(files: Files, environ: Mapping[str, str], commands: Sequence[str] = ()) -> Project:
    """Return what the files suggest. Given `commands`, only for the tools that those run."""
    found = [
        project
        for kind, programs in _KINDS
        if not commands or re.search(rf"(^|[\s;&|(])({programs})(\s|$)", " ".join(commands))
        if (project := kind(files, environ))
    ]
    # A package.json that only holds a formatter is no reason to install anything.
    found = [project for project in found if project.checks or commands] or found
    return Project(
        setup=" && ".join(project.setup for project in found if project.setup) or None,
        checks=tuple(check for project in found for check in project.checks),
        gates=tuple(gate for project in found for gate in project.gates),
    )
