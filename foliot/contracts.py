"""The parts that plugins supply. The kernel owns their order, and the verdict."""

import enum
import socket
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import attrs

from foliot.evidence import Evidence
from foliot.process import Command
from foliot.settings import Price
from foliot.spec import Change, Check, Guarantee, Origin, Spec
from foliot.work import Brief, Ending, Usage

if TYPE_CHECKING:
    from foliot.attempt import Attempt
    from foliot.kernel import Kernel
    from foliot.meter import Meter
    from foliot.plugins import Plugins
    from foliot.progress import Progress
    from foliot.room import Venue
    from foliot.shift import Shift
    from foliot.site import Site
    from foliot.trial import Trial

__all__ = [
    "Ability",
    "Access",
    "Agent",
    "Checker",
    "Clusters",
    "Endpoint",
    "Executor",
    "Gateway",
    "Glimpse",
    "ModelApi",
    "Mount",
    "Needs",
    "Notice",
    "Notifier",
    "Port",
    "Relay",
    "Reply",
    "Route",
    "Sandbox",
    "Supervisor",
    "Tally",
    "Tree",
    "Trigger",
    "Upstream",
    "Workspace",
    "Workspaces",
]


# Agents


class Ability(enum.StrEnum):
    STEER = "steer"
    RESUME = "resume"
    ANSWER = "answer"
    """It honours `Brief.answer_schema`."""


@attrs.frozen
class Needs:
    programs: tuple[str, ...] = ()
    """Absolute paths, from `find_program`. The sandbox shows each with what it needs to run."""
    api: str | None = None
    """The name of the model API to relay."""
    abilities: frozenset[Ability] = frozenset()


class Agent(Protocol):
    def needs(self, brief: Brief) -> Needs:
        """Say what the work takes. Raise a Refusal if it cannot be done: nothing is spent yet."""

    async def work(self, brief: Brief, site: "Site") -> Ending:
        """Work for one round. Deadlines and stops arrive as cancellation."""


# Sandboxes


@attrs.frozen
class Mount:
    source: Path
    target: str
    """Equal to `source` unless the sandbox relocates."""
    writable: bool = False


@attrs.frozen
class Port:
    """A loopback port that foliot serves, and that a confined command must be able to reach."""

    listener: socket.socket
    """Bound on the host. A sandbox with a network of its own binds the same number inside."""
    serve: Callable[[socket.socket], AbstractAsyncContextManager[object]]

    @property
    def number(self) -> int:
        return int(self.listener.getsockname()[1])


@attrs.frozen(kw_only=True)
class Access:
    """All that a command may reach, besides the system's programs and the toolchains on PATH."""

    mounts: tuple[Mount, ...] = ()
    programs: tuple[str, ...] = ()
    conceal: tuple[str, ...] = ()
    ports: tuple[Port, ...] = ()
    network: bool = False
    own_environment: bool = False
    """The tree has had setup run in it, so toolchains that lie at its place are not wanted."""


class Sandbox(Protocol):
    @property
    def enforces(self) -> frozenset[Guarantee]: ...

    @property
    def relocates(self) -> bool:
        """Whether a mount's target may differ from its source."""

    def fingerprint(self) -> str:
        """Return a value that changes whenever the programs that can be seen inside do."""

    def confine(self, command: Command, access: Access) -> AbstractAsyncContextManager[Command]:
        """Yield what to run instead. On leaving, none of its processes may be left.

        Raise NoReading, on entering or leaving, if the sandbox itself did not start.
        """


# Trees


@attrs.frozen
class Tree:
    """A private, writable copy of base with its environment."""

    work: Mount
    home: Mount
    shared: tuple[Mount, ...] = ()
    env: Mapping[str, str] = attrs.field(factory=dict)


@attrs.frozen
class Glimpse:
    """A change that is still being written. It may be partial or torn, so it is never evidence."""

    paths: tuple[str, ...] = ()
    patch: str = ""


@attrs.frozen
class Workspace:
    tree: Tree
    is_resumed: bool
    """Whether it is as an earlier round left it, the agent's HOME included."""
    capture: Callable[[], Awaitable[Change]]
    """Return its difference from base. Raises OverLimit for a change that is too large."""
    peek: Callable[[], Awaitable[Glimpse]] | None = None
    """Look while the agent is at work. It alters nothing and follows no link."""


class Workspaces(Protocol):
    def fresh(self, venue: "Venue", change: Change) -> AbstractAsyncContextManager[Tree]:
        """Yield base, set up for the change's dependencies but without its edits."""

    def lease(
        self, venue: "Venue", holder: str, change: Change
    ) -> AbstractAsyncContextManager[Workspace]:
        """Yield the holder's workspace, made from base plus `change` if there is none.

        It is kept until released, however this process ends.
        """

    async def release(self, holder: str) -> None: ...

    async def patch(self, change: Change) -> bytes:
        """Return the change as a unified diff."""

    async def export(self, origin: Origin, folder: Path) -> None:
        """Fill an empty folder so that it can stand in for the origin's location anywhere."""


# Checks, notices and supervision


class Checker(Protocol):
    async def check(self, trial: "Trial") -> Evidence:
        """Examine base (when `trial.is_baseline`) or a change. Raise NoReading if you cannot."""


class Trigger(enum.StrEnum):
    APPROVAL = "approval"
    BLOCKER = "blocker"
    DECISION = "decision"


@attrs.frozen
class Notice:
    trigger: Trigger
    subject: str
    summary: str
    next_command: str | None = None


class Notifier(Protocol):
    async def notify(self, notice: Notice) -> None: ...


class Supervisor(Protocol):
    """It may steer, stop and ask for more checks. It can never make a pass."""

    def vet(self, spec: Spec, plugins: "Plugins") -> Sequence[Spec]:
        """Raise a Refusal if the spec cannot be supervised as it asks. Nothing is spent yet.

        Return the specs of attempts that it may commission, which are vetted in turn.
        """

    async def watch(self, attempt: "Attempt", shift: "Shift") -> None:
        """Run beside the agent. It is cancelled when the agent ends."""

    async def more_checks(self, attempt: "Attempt") -> Sequence[Check]:
        """Return checks to add to the spec, before captured work is judged."""


# Where attempts run


class Executor(Protocol):
    @property
    def slots(self) -> int | None:
        """How many attempts it can hold at once, or None if that is this machine's to say."""

    async def vet(self, spec: Spec, *, capped: bool) -> Collection[str]:
        """Raise a Refusal if the spec could not start. Return how its model would be billed."""

    async def execute(self, attempt: "Attempt", known: "Progress | None") -> "Progress":
        """Run an attempt or, given what is `known` of it, resume it."""


class Clusters(Protocol):
    def connect(self, kernel: "Kernel", address: str) -> AbstractAsyncContextManager[Executor]: ...


# Models


@attrs.frozen
class Upstream:
    url: str
    """The base that a route's path is appended to."""
    billing: str
    """How the use is paid for, as shown to the user."""
    headers: Mapping[str, str] = attrs.field(repr=False)
    """The credential. It never enters a sandbox or the log."""


@attrs.frozen
class Endpoint:
    """The relay as a confined agent sees it."""

    url: str
    token: str
    env: Mapping[str, str]
    """The API's usual variables, set to `url` and `token`."""


class Tally(Protocol):
    """Reads the usage out of one response."""

    model: str | None
    usage: Usage | None
    is_final: bool
    error_status: int | None
    """The HTTP status that an error inside a stream stands for."""

    def read(self, message: Mapping[str, Any]) -> None:
        """Take in the whole JSON body, or one event of a stream."""


class ModelApi(Protocol):
    provider: str
    """Its id in the price list."""
    cache_ratios: tuple[float, float]
    """What cache reads and writes cost beside input, for a price that does not say."""
    routes: Mapping[str, bool]
    """The paths that may be POSTed to, and whether each costs money."""

    def upstream(self) -> Upstream:
        """Find the user's endpoint and credential. Raise NoReading if there is none."""

    def variables(self, url: str, token: str) -> Mapping[str, str]: ...

    def admit(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        """Return the request to forward. Raise a Refusal if it would escape sandbox or meter."""

    def tally(self, request: Mapping[str, Any]) -> Tally:
        """Start on a response. Where usage comes last, estimate it: a cut stream is paid for."""

    def limits(self, headers: Mapping[str, str]) -> tuple[float | None, float | None]:
        """Return the weekly window's use and the time at which a limit lifts, where given."""


@attrs.frozen
class Route:
    api: ModelApi
    upstream: Upstream
    model: str | None
    price: Price | None


@attrs.frozen
class Reply:
    status: int
    headers: Mapping[str, str]
    """With lower-case names."""
    body: bytes


class Gateway(Protocol):
    """One round's way out of the sandbox."""

    @property
    def endpoint(self) -> Endpoint: ...

    @property
    def env(self) -> Mapping[str, str]:
        """Proxy variables, if hosts were allowed."""

    def ports(self, *, model: bool) -> tuple[Port, ...]: ...

    async def call(self, path: str, request: dict[str, Any], headers: Mapping[str, str]) -> Reply:
        """Make a metered call from foliot's own process."""


class Relay(Protocol):
    def vet(self, spec: Spec, route: Route | None, *, capped: bool) -> None:
        """Raise a Refusal if the spec's hosts are malformed, or its cap cannot be enforced."""

    def open(
        self, spec: Spec, route: Route | None, meter: "Meter"
    ) -> AbstractAsyncContextManager[Gateway]: ...
