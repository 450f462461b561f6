"""Go and Cargo projects. Setup only downloads, so nothing built from base can go stale."""

from collections.abc import Mapping

from foliot_workspaces.detection.files import Files
from foliot_workspaces.project import Project


def go(files: Files, _environ: Mapping[str, str]) -> Project | None:
    if "go.mod" not in files:
        return None
    return Project(
        setup="go mod download" if "require" in files.text("go.mod") else None,
        checks=("go test ./...",) if files.matching(r".*_test\.go") else (),
        gates=("go vet ./...",),
    )


def cargo(files: Files, _environ: Mapping[str, str]) -> Project | None:
    if "Cargo.toml" not in files:
        return None
    every = " --workspace" if "workspace" in files.table("Cargo.toml") else ""
    return Project(
        setup="cargo fetch",
        checks=(f"cargo test{every} --no-fail-fast",),
        gates=("cargo fmt --check",) if files.matching(r"\.?rustfmt\.toml") else (),
    )
