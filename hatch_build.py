"""Lets `pip install .` find the suite's members, which only uv knows to look for beside it."""

import tomllib
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MembersByPath(BuildHookInterface):
    """An sdist holds no members, so a wheel that is built from one keeps its plain pins."""

    def initialize(self, version, build_data):
        folders = {}
        for pattern in self.metadata.config["tool"]["uv"]["workspace"]["members"]:
            for manifest in Path(self.root).glob(f"{pattern}/pyproject.toml"):
                project = tomllib.loads(manifest.read_text(encoding="utf-8"))["project"]
                folders[f"{project['name']}=={project['version']}"] = manifest.parent
        pins = self.metadata.core.dependencies
        pins[:] = [
            f"{pin.partition('==')[0]} @ {folders[pin].as_uri()}" if pin in folders else pin
            for pin in pins
        ]
