"""npm, pnpm and Yarn projects."""

from collections.abc import Mapping

from foliot_workspaces.detection.files import Files, table
from foliot_workspaces.project import Project

_LOCKED = (
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn install"),
    ("package-lock.json", "npm ci"),
    ("npm-shrinkwrap.json", "npm ci"),
)
_GATES = ("lint", "typecheck", "type-check", "check-types", "build")


def node(files: Files, _environ: Mapping[str, str]) -> Project | None:
    if "package.json" not in files:
        return None
    package = files.table("package.json")
    uses_pnpm = str(package.get("packageManager")).startswith("pnpm@")
    unlocked = "pnpm install" if uses_pnpm else "npm install --no-package-lock"
    setup = next((command for lock, command in _LOCKED if files.has_here_or_above(lock)), unlocked)
    has_dependencies = "pnpm-workspace.yaml" in files or any(
        package.get(key) for key in ("dependencies", "devDependencies", "workspaces")
    )
    manager, scripts = setup.split()[0], table(package, "scripts")
    checks = []
    if "no test specified" not in str(scripts.get("test", "no test specified")):
        checks.append(f"{manager} test")
    elif files.matching(r"(test/.*|[^.].*[._-]test)\.[cm]?js"):
        checks.append("node --test")
    return Project(
        setup=setup if has_dependencies else None,
        checks=tuple(checks),
        gates=tuple(f"{manager} run {name}" for name in _GATES if name in scripts),
    )
