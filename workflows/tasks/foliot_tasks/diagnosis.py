"""Trying each thing that a task depends on."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs

from foliot import Brief, Kernel, Refusal, counted
from foliot.cli import config_path, open_kernel
from foliot_workspaces import git


@attrs.frozen
class Finding:
    name: str
    ok: bool
    detail: str


async def diagnose(agent: str | None, sandbox: str | None) -> list[Finding]:
    findings: list[Finding] = []

    @contextmanager
    def trying(name: str) -> Iterator[list[str]]:
        details: list[str] = []
        try:
            yield details
        except (Refusal, OSError) as problem:
            findings.append(Finding(name, False, str(problem)))
        else:
            findings.append(Finding(name, True, ", ".join(details)))

    kernel: Kernel | None = None
    with trying("git") as details:
        details.append(git("/", "--version").decode().strip())
    with trying("home") as details:
        kernel = open_kernel()
        kernel.log.make_home()
        details += [f"{counted(kernel.log.head().seq, 'event')} in {kernel.home}"]
        details += [f"settings in {config_path()}"]
    if kernel is None:
        return findings
    with trying("sandbox") as details:
        chosen = await kernel.confinement(sandbox)
        confined = ", ".join(sorted(chosen.requires)) or "nothing"
        details.append(f"{chosen.sandbox} started, and confines {confined}")
    api = None
    with trying("agent") as details:
        name = agent or kernel.host.settings.agent or "claude"
        needs = kernel.plugins.agent(name).needs(Brief(prompt=""))
        details += [name, *needs.programs]
        api = needs.api
    if api:
        with trying("credential") as details:
            details.append(f"billed by {kernel.plugins.api(api).upstream().billing} (not tried)")
    return findings
