"""Resolving a spec's names to plugins, and refusing early whatever cannot work."""

import attrs

from foliot.briefing import first_brief
from foliot.contracts import Agent, Needs, Relay, Route, Supervisor, Workspaces
from foliot.errors import NoReading
from foliot.plugins import Plugins
from foliot.room import Venue
from foliot.settings import Host
from foliot.spec import Spec

__all__ = ["Parts"]


@attrs.frozen
class Parts:
    venue: Venue
    workspaces: Workspaces
    agent: Agent | None = None
    needs: Needs = Needs()
    route: Route | None = None
    relay: Relay | None = None
    supervisor: Supervisor | None = None


def gather(spec: Spec, plugins: Plugins, host: Host, *, capped: bool) -> Parts:
    sandbox = plugins.sandbox(spec.confinement.sandbox)
    if lacking := sorted(spec.confinement.requires - sandbox.enforces):
        raise NoReading(
            f"the sandbox {spec.confinement.sandbox!r} does not confine {', '.join(lacking)}, "
            "which this attempt requires. Choose another sandbox."
        )
    for check in spec.checks:
        plugins.checker(check.checker)
    parts = Parts(
        Venue(spec, sandbox, host),
        plugins.workspaces(spec.origin.workspaces),
    )
    if (worker := spec.worker) is None:
        return parts
    agent = plugins.agent(worker.agent)
    needs = agent.needs(first_brief(spec))
    api = plugins.api(needs.api) if needs.api else None
    route = Route(api, api.upstream(), worker.model, worker.price) if api else None
    relay = plugins.relay() if route or spec.allow_hosts else None
    if relay:
        relay.vet(spec, route, capped=capped or spec.budget_usd is not None)
    supervisor = plugins.supervisor(spec.supervision.supervisor) if spec.supervision else None
    for commissioned in supervisor.vet(spec, plugins) if supervisor else ():
        gather(commissioned, plugins, host, capped=capped)
    return attrs.evolve(
        parts, agent=agent, needs=needs, route=route, relay=relay, supervisor=supervisor
    )
