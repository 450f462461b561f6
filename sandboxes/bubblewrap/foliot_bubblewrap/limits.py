"""Bounds that keep one runaway command from taking the machine with it."""

import resource
from pathlib import Path

import attrs

_PRLIMIT = "/usr/bin/prlimit"
_not_negative = attrs.validators.ge(0)


@attrs.frozen
class Limits:
    """The `[plugins.bubblewrap]` table. 0 lifts a limit."""

    processes: int = attrs.field(default=8192, validator=_not_negative)
    """Threads count too. Linux does not hold root to it."""
    memory_mib: int = attrs.field(default=16384, validator=_not_negative)
    """For each process. Address space that is only reserved does not count."""
    scratch_mib: int = attrs.field(default=4096, validator=_not_negative)

    def prefix(self) -> tuple[str, ...]:
        """Return what to put before a command. Set outside, they would count the user's own."""
        wanted = (
            ("nproc", resource.RLIMIT_NPROC, self.processes),
            ("data", resource.RLIMIT_DATA, self.memory_mib << 20),
        )
        flags = [
            f"--{name}={limit}"
            for name, kind, limit in wanted
            if limit and not 0 <= resource.getrlimit(kind)[1] < limit  # it can only be lowered
        ]
        return (_PRLIMIT, *flags, "--") if flags and Path(_PRLIMIT).exists() else ()

    def scratch(self, *, can_size: bool) -> tuple[str, ...]:
        """Return the options for the file systems that live in memory."""
        size = ("--size", str(self.scratch_mib << 20)) if can_size and self.scratch_mib else ()
        return (
            *(*size, "--tmpfs", "/", "--perms", "1777", "--dir", "/tmp"),
            *("--dev", "/dev", *size, "--tmpfs", "/dev/shm", "--remount-ro", "/dev"),
        )
