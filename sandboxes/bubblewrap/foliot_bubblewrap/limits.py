"""Bounds that keep one runaway command from taking the machine with it."""

import attrs

_not_negative = attrs.validators.ge(0)


@attrs.frozen
class Limits:
    """The `[plugins.bubblewrap]` table. 0 lifts a limit."""

    processes: int = attrs.field(default=8192, validator=_not_negative)
    """Threads count too. Linux does not hold root to it."""
    memory_mib: int = attrs.field(default=16384, validator=_not_negative)
    """For each process. Address space that is only reserved does not count."""
    scratch_mib: int = attrs.field(default=4096, validator=_not_negative)

    def script(self) -> str:
        """Return what sets them in the sandbox. Set outside, they would count the user's own."""
        # dash's -p is bash's -u. Either fails, harmlessly, if the limit is lower already.
        steps = [f"ulimit -p {self.processes} || ulimit -u {self.processes};"] * bool(
            self.processes
        )
        steps += [f"ulimit -d {self.memory_mib << 10};"] * bool(self.memory_mib)
        return f"{{ {' '.join(steps)} :; }} 2>/dev/null;"

    def scratch(self, *, can_size: bool) -> tuple[str, ...]:
        """Return the options for the file systems that live in memory."""
        size = ("--size", str(self.scratch_mib << 20)) if can_size and self.scratch_mib else ()
        return (
            *(*size, "--tmpfs", "/", "--perms", "1777", "--dir", "/tmp"),
            *("--dev", "/dev", *size, "--tmpfs", "/dev/shm", "--remount-ro", "/dev"),
        )
