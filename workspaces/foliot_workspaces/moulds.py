"""A mould is base with its environment: the pristine copy from which slots are reset."""

import marshal
import os
import shutil
import stat
import time
from pathlib import Path

import attrs

from foliot import write_atomically
from foliot_workspaces.slots import copy_entry, scan


@attrs.frozen
class Mould:
    path: Path

    @property
    def files(self) -> Path:
        return self.path / "files"

    @property
    def shared(self) -> Path:
        return self.path / "shared"

    @property
    def is_ready(self) -> bool:
        return (self.path / "tracked").exists()

    def tracked(self) -> frozenset[str]:
        """The paths that belong to base. Everything else came from setup."""
        return frozenset(marshal.loads((self.path / "tracked").read_bytes()))

    def cast_from(self, files: Path, tracked: list[str]) -> None:
        """Become a copy of a slot that has just been set up."""
        self.files.mkdir()
        folders = []
        for path, (mode, _, _) in scan(files).items():
            if stat.S_ISDIR(mode):
                folders.append(path)
            elif not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                (files / path).unlink()  # a socket that setup left behind
                continue
            copy_entry(f"{files}/{path}", f"{self.files}/{path}")
        for path in folders:
            shutil.copystat(files / path, self.files / path)
        write_atomically(self.path / "tracked", marshal.dumps(tracked))


def backdate(tree: Path, paths: list[str]) -> None:
    """Age base's files, so that an edit is newer even to a tool that counts whole seconds."""
    past = time.time() - 2
    for path in paths:
        os.utime(f"{tree}/{path}", (past, past), follow_symlinks=False)
