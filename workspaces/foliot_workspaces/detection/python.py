"""uv and pip projects, and Python with no manifest at all."""

import re
import shlex
import shutil
from collections.abc import Iterable, Mapping

from foliot_workspaces.detection.files import Files, table
from foliot_workspaces.project import Project

_TESTS = r"([^.].*/)?(test_[^/]*|[^/]*_test|tests?)\.py"
_FOR_TESTS = ("test", "tests", "testing", "dev")
_LINTERS = (
    ("ruff", r"\.?ruff\.toml", "ruff check ."),
    ("mypy", r"\.?mypy\.ini", "mypy ."),
    ("flake8", r"\.flake8", "flake8 --extend-exclude .venv"),
)


def python(files: Files, environ: Mapping[str, str]) -> Project | None:
    manifest, tests = files.table("pyproject.toml"), files.matching(_TESTS)
    has_uv = shutil.which("uv", path=environ.get("PATH"))
    if manifest and has_uv and files.has_here_or_above("uv.lock"):
        setup, installs = _uv(files)
    else:
        setup, installs = _pip(files, has_tests=bool(tests))
    if not (setup or tests):
        return None
    run = "uv run " if setup.startswith("uv") else ""
    if "manage.py" in files and "pytest" not in installs:
        check = f"{run}python3 manage.py test"
    elif "pytest" in installs:
        check = f"{run}python -m pytest"
    elif not setup and shutil.which("pytest", path=environ.get("PATH")):
        check = "pytest"
    else:
        is_apart = "tests/__init__.py" not in files and any(t.startswith("tests/") for t in tests)
        check = f"{run}python3 -m unittest discover{' -s tests' if is_apart else ''}"
    gates = [
        run + (tool if "files" in table(manifest, "tool", tool) else command)
        for tool, settings, command in _LINTERS
        if tool in installs and (tool in table(manifest, "tool") or files.matching(settings))
    ]
    return Project(setup or None, (check,) if tests else (), tuple(gates))


def _for_tests(names: Iterable[str]) -> list[str]:
    """Choose the one set of extra dependencies that is most likely to serve the tests."""
    return sorted(set(names).intersection(_FOR_TESTS), key=_FOR_TESTS.index)[:1]


def _names(*declarations: object) -> set[str]:
    """Return the words in lists of requirements. `pytest-cov` gives `pytest`, which it brings."""
    return set(re.findall(r"[a-z]\w*", " ".join(map(str, declarations)).lower()))


def _uv(files: Files) -> tuple[str, set[str]]:
    manifest = files.table("pyproject.toml")
    groups = table(manifest, "dependency-groups")
    extras = table(manifest, "project", "optional-dependencies")
    group, extra = _for_tests(groups.keys() - {"dev"}), _for_tests(extras)
    setup = ["uv sync", *(f"--group {g}" for g in group), *(f"--extra {e}" for e in extra)]
    return " ".join(setup), _names(
        table(manifest, "project").get("dependencies"),
        table(manifest, "tool", "uv").get("dev-dependencies"),
        *(groups.get(name) for name in ("dev", *group)),
        *(extras[name] for name in extra),
    )


def _pip(files: Files, *, has_tests: bool) -> tuple[str, set[str]]:
    manifest = files.table("pyproject.toml")
    groups = table(manifest, "dependency-groups")
    extras = table(manifest, "project", "optional-dependencies")
    legacy = files.text("setup.py") + files.text("setup.cfg")
    offered = re.findall(r"(?m)(?:^\s*|[\"'])(\w+)[\"']?\s*[:=]", legacy.partition("extras_req")[2])
    group, extra = _for_tests(groups), _for_tests([*extras, *offered])
    lists = files.matching(r"requirements\.txt|tests?/requirements\.txt") + (
        files.matching(r"requirements[-_/]test(s|ing)?\.txt|tests?[-_]requirements\.txt")
        or files.matching(r"requirements[-_/]dev\.txt|dev[-_]requirements\.txt")
    )
    arguments = [f"-r {path}" for path in lists] + [f"--group {name}" for name in group]
    if "setup.py" in files or manifest.keys() & {"project", "build-system"}:
        arguments.insert(0, f"-e {shlex.quote(f'.[{extra[0]}]') if extra else '.'}")
    if not arguments:
        return "", set()
    installs = _names(*map(files.text, lists), *map(groups.get, group), *map(extras.get, extra))
    if has_tests and "pytest" not in installs and "manage.py" not in files:
        arguments.append("pytest")
        installs.add("pytest")
    pip = ".venv/bin/pip install -q"
    newer = [f"{pip} 'pip>=25.1'"] if group else []  # the first with --group
    steps = ["python3 -m venv .venv", *newer, f"{pip} {' '.join(arguments)}"]
    return " && ".join(steps), installs
