"""Reusable copies of a tree.

A slot remembers the inode and ctime of everything in it. No unprivileged process can alter a file
without the kernel changing one of them, so whatever still matches is as it was. The rest is
replaced from the pristine copy, which no sandbox ever sees.
"""

import filecmp
import functools
import marshal
import mmap
import os
import shutil
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import attrs

from foliot import write_atomically

Stamp = tuple[int, int, int]
"""Mode, inode and ctime."""
Manifest = dict[str, Stamp]


def scan(root: Path) -> Manifest:
    """Stamp everything below `root`, parents first. No link is followed."""
    found: Manifest = {}
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(f"{root}/{prefix}") as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                path, mode = prefix + entry.name, status.st_mode
                found[path] = (mode, status.st_ino, status.st_ctime_ns)
                if stat.S_ISDIR(mode):
                    if mode & stat.S_IRWXU != stat.S_IRWXU:
                        _unlock_folder(entry.path, found, path)
                    pending.append(f"{path}/")
    return found


def _unlock_folder(location: str, found: Manifest, path: str) -> None:
    os.chmod(location, stat.S_IMODE(found[path][0]) | stat.S_IRWXU)  # noqa: PTH101
    found[path] = _stamp(location)


def _stamp(location: str) -> Stamp:
    status = os.lstat(location)
    return status.st_mode, status.st_ino, status.st_ctime_ns


def remove(path: Path) -> None:
    """Delete a folder, however deep or locked, without following links."""
    with suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        import sh

        sh.Command("chmod")("-R", "u+rwX", "--", path, _ok_code=(0, 1))
        sh.Command("rm")("-rf", "--", path)


@attrs.frozen
class Slot:
    path: Path

    @property
    def files(self) -> Path:
        """Holds `tree` and `home`."""
        return self.path / "files"

    def manifest(self) -> Manifest:
        """Return what was here when it was pristine."""
        then: Manifest = {}
        with suppress(OSError, EOFError, ValueError, TypeError):
            then = marshal.loads((self.path / "manifest").read_bytes())
        return then

    def survey(self, pristine: Path) -> tuple[Manifest, Manifest, list[str]]:
        """Return what was here, what is here, and which of the latter may differ."""
        then, now = self.manifest(), scan(self.files)
        if not _ctime_sees_mappings(self.path.parent.parent):
            filecmp.clear_cache()
            for path, stamp in now.items():
                is_suspect = stat.S_ISREG(stamp[0]) and then.get(path) == stamp
                if is_suspect and not filecmp.cmp(pristine / path, self.files / path, False):
                    now[path] = (*stamp[:2], -1)
        return then, now, [path for path, stamp in now.items() if then.get(path) != stamp]

    def reset(self, pristine: Path) -> None:
        """Make the slot a copy of `pristine` that cannot be told from a new one."""
        try:
            self._reset(pristine)
        except (OSError, RecursionError):
            remove(self.files)  # on any doubt, start again
            (self.path / "manifest").unlink(missing_ok=True)
            self._reset(pristine)

    def adopt(self, manifest: Manifest | None = None) -> None:
        """Take what is here now for pristine."""
        manifest = scan(self.files) if manifest is None else manifest
        path = self.path / "manifest"
        write_atomically(path, marshal.dumps(manifest))
        # An edit within the same tick of the file system's clock would leave a ctime as it is.
        newest = max(stamp[2] for stamp in manifest.values())
        deadline = time.monotonic() + 3
        while path.stat().st_ctime_ns <= newest and time.monotonic() < deadline:
            time.sleep(0.001)
            path.touch()

    def _reset(self, pristine: Path) -> None:
        self.files.mkdir(parents=True, exist_ok=True)
        wanted, now, changed = self.survey(pristine)
        if wanted and not changed and len(now) == len(wanted):
            return
        wanted = wanted or scan(pristine)
        touched = set()
        for path in reversed(changed):
            if path in wanted and stat.S_ISDIR(wanted[path][0]) and stat.S_ISDIR(now[path][0]):
                touched.add(path)
            else:
                delete = os.rmdir if stat.S_ISDIR(now.pop(path)[0]) else os.unlink
                delete(f"{self.files}/{path}")
                touched.add(path.rpartition("/")[0])
        # Before anything is copied in: a default ACL would be inherited.
        for path in touched & now.keys():
            _clear_attributes(f"{self.files}/{path}")
        for path in wanted:
            if path not in now:
                location = f"{self.files}/{path}"
                copy_entry(f"{pristine}/{path}", location)
                wanted[path] = _stamp(location)
                touched.add(path if stat.S_ISDIR(wanted[path][0]) else path.rpartition("/")[0])
                touched.add(path.rpartition("/")[0])
        for path in touched & wanted.keys():
            if stat.S_ISDIR(wanted[path][0]):
                shutil.copystat(f"{pristine}/{path}", f"{self.files}/{path}")
                wanted[path] = _stamp(f"{self.files}/{path}")
        self.adopt(wanted)


def copy_entry(source: str, target: str) -> None:
    """Copy one file or link with its mode and times, or make one empty folder."""
    status = os.lstat(source)
    times = (status.st_atime_ns, status.st_mtime_ns)
    if stat.S_ISDIR(status.st_mode):
        os.mkdir(target)  # noqa: PTH102
    elif stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source), target)  # noqa: PTH115, PTH211
        os.utime(target, ns=times, follow_symlinks=False)
    else:
        with open(source, "rb", 0) as reader, open(target, "xb", 0) as writer:  # noqa: PTH123
            shutil.copyfileobj(reader, writer, 1 << 20 if status.st_size > 1 << 16 else 1 << 16)
            os.fchmod(writer.fileno(), stat.S_IMODE(status.st_mode))
            os.utime(writer.fileno(), ns=times)


def _clear_attributes(folder: str) -> None:
    if hasattr(os, "listxattr"):
        for name in os.listxattr(folder):
            if not name.startswith("security."):
                os.removexattr(folder, name)


@functools.cache
def _ctime_sees_mappings(folder: Path) -> bool:
    """Whether a write through a shared mapping changes the ctime here. On tmpfs it does not."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"-")
        os.utime(file.fileno(), (0, 0))
        with mmap.mmap(file.fileno(), 1) as mapping:
            mapping[0] = mapping[0] + 1
        return os.fstat(file.fileno()).st_mtime != 0
