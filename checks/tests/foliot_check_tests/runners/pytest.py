"""pytest, through a plugin that reports each result as it happens."""

import posixpath
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from foliot import Edit, File, Ran, Room, Trial, loads
from foliot_check_tests.results import Result, Status

_FOLDER = ".foliot/pytest"
_PLUGIN = Path(__file__).with_name("pytest_plugin.py.txt")
_LOADED = re.compile(
    r"(^|/)(conftest\.py|(site|user)customize(\.py|/.*)|[^/]*\.(pth|pyc)|\.?pytest\.(ini|toml)"
    r"|tox\.ini|setup\.cfg|noxfile\.py|[^/]*\.(dist-info|egg-info)/.*)\Z"
)
# A new module of such a name, on the path, would be imported in place of the real one.
_SHADOWED = sys.stdlib_module_names | {"pytest", "_pytest", "pluggy", "iniconfig", "foliot_pytest"}


class Pytest:
    def arm(self, room: Room, command: str, env: dict[str, str]) -> tuple[str, dict[str, str]]:
        room.home.write(f"{_FOLDER}/foliot_pytest.py", _PLUGIN.read_bytes())
        folder = str(room.home_path / _FOLDER)
        path = ":".join(filter(None, [folder, room.env.get("PYTHONPATH")]))
        return re.sub(r"\bPYTHONPATH=(?!\s)", 'PYTHONPATH="$FOLIOT_PYTEST":', command), {
            **env,
            "FOLIOT_PYTEST": folder,
            "PYTEST_PLUGINS": "foliot_pytest",
            "PYTHONPATH": path,
        }

    def read(self, room: Room, ran: Ran) -> Iterator[Result]:
        for line in (room.home.read_text(f"{_FOLDER}/report", 1 << 30) or "").split("\n"):
            with suppress(ValueError, TypeError):
                location, name, status, is_load_error = loads(line)
                file = posixpath.relpath(location, room.path)
                test = f"{file}::{name}" if name else file
                yield Result(test, file, Status(status), bool(is_load_error))

    def loads(self, edit: Edit, trial: Trial) -> bool:
        if posixpath.basename(edit.path) == "pyproject.toml":
            return _settings(edit.before, trial) != _settings(edit.after, trial)
        inside = posixpath.relpath(edit.path, trial.spec.folder).removeprefix("src/")
        module = inside.partition("/")[0].removesuffix(".py")
        is_shadow = edit.before is None and inside.endswith(".py") and module in _SHADOWED
        return is_shadow or bool(_LOADED.search(edit.path))


def _settings(file: File | None, trial: Trial) -> object:
    try:
        project = tomllib.loads(trial.blobs.text(file.content if file else None))
        plugins = project.get("project", {}).get("entry-points", {}).get("pytest11")
        return project.get("tool", {}).get("pytest"), project.get("tool", {}).get("tox"), plugins
    except (ValueError, AttributeError):
        return file
