"""A workspace's difference from base, read from its files. Its `.git` is never consulted."""

import errno
import os
import re
import stat
from pathlib import Path

from foliot import Blobs, Change, Edit, File, Mode, OverLimit
from foliot_workspaces.dependencies import alters_dependencies
from foliot_workspaces.moulds import Mould
from foliot_workspaces.slots import Slot
from foliot_workspaces.source import Source

MAX_FILES = 20_000
MAX_FILE_BYTES = 100 << 20
MAX_TOTAL_BYTES = 512 << 20
# What running a project leaves behind, whether or not the repository ignores it.
_BY_PRODUCT = re.compile(
    r"(^|/)(\.git|__pycache__|node_modules|\.venv|\.tox|\.hypothesis|\.nyc_output"
    r"|\.(pytest|mypy|ruff)_cache|[^/]+\.egg-info|\.coverage(\.[^/]+\.\d+\.[^/]+)?)(/|\Z)",
    re.IGNORECASE,
)


def capture(slot: Slot, mould: Mould, source: Source, blobs: Blobs, base: str) -> Change:
    try:
        edits = _edits(slot, mould, source, blobs)
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        raise OverLimit("the change holds a path that is too long. Remove it.") from None
    dependencies = tuple(edit.path for edit in edits if alters_dependencies(edit, blobs))
    return Change(base, edits, dependencies)


def _edits(slot: Slot, mould: Mould, source: Source, blobs: Blobs) -> tuple[Edit, ...]:
    then, now, changed = slot.survey(mould.files)
    touched = [path[5:] for path in (*changed, *then.keys() - now) if path.startswith("tree/")]
    tracked = mould.tracked()
    new = {
        path
        for path in touched
        if path not in tracked
        and not _BY_PRODUCT.search(path)
        and not stat.S_ISDIR(now.get(f"tree/{path}", (stat.S_IFDIR,))[0])
    }
    if new:
        new.difference_update(source.ignored(mould.files / "tree", mould.shared, new))
    if len(new) > MAX_FILES:
        raise OverLimit(f"the change adds over {MAX_FILES:,} files. Remove what was generated.")
    edits, total = [], 0
    for path in sorted(new.union(tracked.intersection(touched))):
        key = f"tree/{path}"
        before = read_entry(mould.files / key) if key in then else None
        after = read_entry(slot.files / key, MAX_FILE_BYTES) if key in now else None
        if before != after and (after or path in tracked):
            total += len(after[0]) if after else 0
            if total > MAX_TOTAL_BYTES:
                raise OverLimit(f"the change is over {MAX_TOTAL_BYTES >> 20} MiB. Make it smaller.")
            before = before if path in tracked else None  # setup made it
            edits.append(Edit(path, _stored(before, blobs), _stored(after, blobs)))
    return tuple(edits)


def _stored(entry: tuple[bytes, Mode] | None, blobs: Blobs) -> File | None:
    return File(blobs.put(entry[0]), entry[1]) if entry else None


def read_entry(path: Path, limit: int | None = None) -> tuple[bytes, Mode] | None:
    """Return a file or a link as git would hold it, and None for anything else."""
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode):
        return os.readlink(bytes(path)), Mode.LINK  # noqa: PTH115
    if not stat.S_ISREG(status.st_mode):
        return None
    if limit is not None:
        if status.st_size > limit:
            raise OverLimit(f"{path.name} is over {limit >> 20} MiB. Keep it out of the change.")
        if not status.st_mode & stat.S_IRUSR:
            path.chmod(status.st_mode | stat.S_IRUSR)
    return path.read_bytes(), Mode.EXECUTABLE if status.st_mode & stat.S_IXUSR else Mode.PLAIN
