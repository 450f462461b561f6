"""A repository's `foliot.toml`. It has no key for a credential, an endpoint or the sandbox."""

from pathlib import Path

import attrs

from foliot import Service, read_toml
from foliot_workspaces import Repository

FILE_NAME = "foliot.toml"


@attrs.frozen
class Project:
    setup: str | None = None
    checks: tuple[str, ...] = ()
    gates: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    examined_from: str | None = None
    services: tuple[Service, ...] = ()


def locate(repository: Repository) -> Path | None:
    """Return the nearest project file, from where the user pointed up to the root."""
    folder = Path(repository.folder)
    candidates = [repository.root / each / FILE_NAME for each in (folder, *folder.parents)]
    return next((each for each in candidates if each.exists()), None)


def load(repository: Repository) -> tuple[Project, str]:
    """Return the project's settings, and the folder in which its commands run."""
    if path := locate(repository):
        return read_toml(path, Project), str(path.parent.relative_to(repository.root))
    return Project(), repository.folder
