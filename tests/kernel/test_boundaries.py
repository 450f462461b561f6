"""The kernel imports no plugin, and packages meet only at their public names."""

import ast
import subprocess
import tomllib
from importlib import import_module

from support import BIN, ROOT

PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mypy"]["packages"]
PLUGINS = [name for name in PACKAGES if name != "foliot"]
# The kit's modules are all public: they are what plugin authors import.
SEALED = [name for name in PLUGINS if name != "foliot_kit"]


def forbidden(name, sources, targets, ignored=()):
    lists = {"source_modules": sources, "forbidden_modules": targets, "ignored_imports": ignored}
    return [
        f"[importlinter:contract:{name}]",
        f"name = {name}",
        "type = forbidden",
        "allow_indirect_imports = true",
        "unmatched_ignored_imports_alerting = none",
        *(f"{key} =" + "".join(f"\n  {each}" for each in lists[key]) for key in lists),
    ]


def test_the_kernel_imports_no_plugin_and_no_package_imports_anothers_insides(tmp_path):
    lines = ["[importlinter]", "root_packages =", *(f"  {name}" for name in PACKAGES)]
    lines += forbidden("kernel", ["foliot"], PLUGINS)
    lines += forbidden("plugins", PLUGINS, ["foliot.*"], ["** -> foliot.cli"])
    for name in SEALED:
        # A public function may have the name of the module that holds it.
        public = [f"** -> {name}.{each}" for each in getattr(import_module(name), "__all__", ())]
        others = [other for other in PLUGINS if other != name]
        lines += forbidden(name, others, [f"{name}.*"], public)
    (tmp_path / ".importlinter").write_text("\n".join(lines))

    done = subprocess.run(
        [BIN / "lint-imports", "--no-cache"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{len(SEALED) + 2} kept, 0 broken" in done.stdout


def test_every_name_that_crosses_between_packages_is_exported():
    crossings = {
        (node.module, alias.name)
        for name in PLUGINS
        for folder in import_module(name).__path__
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module in {"foliot.cli", *SEALED} - {name}
        for alias in node.names
    }

    assert ("foliot.cli", "echo") in crossings
    assert not [each for each in crossings if each[1] not in import_module(each[0]).__all__]
