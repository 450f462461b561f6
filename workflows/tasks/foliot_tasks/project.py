"""A repository's `foliot.toml`. It has no key for a credential, an endpoint or the sandbox."""

import json
import tempfile
from pathlib import Path

import attrs

from foliot import BadInput, Service, read_toml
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

    @property
    def commands(self) -> list[tuple[str, str]]:
        """Each command, after the name of its role."""
        roles = {"setup": [self.setup], "check": self.checks, "gate": self.gates}
        return [(role, each) for role, commands in roles.items() for each in commands if each]


def _candidates(repository: Repository) -> list[Path]:
    """Where the file may be, from where the user pointed up to the root."""
    folder = Path(repository.folder)
    return [each / FILE_NAME for each in (folder, *folder.parents)]


def locate(repository: Repository) -> Path | None:
    """Return the nearest project file in the work tree."""
    paths = [repository.root / each for each in _candidates(repository)]
    return next((each for each in paths if each.exists()), None)


def load(repository: Repository, base: str = "HEAD") -> tuple[Project | None, str]:
    """Return the project's settings if it has any, and the folder in which its commands run."""
    for path in _candidates(repository):
        if (content := repository.setting(base, str(path))) is not None:
            return _parse(content, str(path)), str(path.parent)
    return None, repository.folder


def _parse(content: bytes, name: str) -> Project:
    with tempfile.NamedTemporaryFile() as copy:
        Path(copy.name).write_bytes(content)
        try:
            return read_toml(Path(copy.name), Project)
        except BadInput as refusal:
            raise BadInput(str(refusal).replace(copy.name, name)) from None


def as_toml(project: Project) -> str:
    values = {"setup": project.setup, "checks": project.checks, "gates": project.gates}
    return "".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in values.items()
        if value
    )
