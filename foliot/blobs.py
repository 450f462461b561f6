"""Large or binary things that events refer to, stored under their SHA-256."""

import hashlib
import os
import uuid
from pathlib import Path

from foliot.errors import Refusal

__all__ = ["Blob", "Blobs", "write_atomically"]


class Blob(str):
    """The name of a blob. The log lists every one that an event holds, for replay to check."""

    __slots__ = ()


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, blob: str) -> Path:
        return self._folder / blob[:2] / blob[2:]

    def put(self, content: bytes) -> Blob:
        """Store `content` durably."""
        blob = Blob(hashlib.sha256(content).hexdigest())
        if not self.path(blob).exists():
            write_atomically(self.path(blob), content, durable=True)
        return blob

    def get(self, blob: str) -> bytes:
        try:
            content = self.path(blob).read_bytes()
        except FileNotFoundError:
            raise Refusal(f"{self.path(blob)} is missing. Restore it from a backup.") from None
        if hashlib.sha256(content).hexdigest() != blob:
            raise Refusal(f"{self.path(blob)} was altered. Restore it from a backup.")
        return content

    def text(self, blob: str | None) -> str:
        return self.get(blob).decode(errors="replace") if blob else ""


def write_atomically(
    path: Path, content: bytes, *, durable: bool = False, mode: int = 0o666
) -> None:
    """Replace `path` so that a reader sees all of the old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
