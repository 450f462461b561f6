"""Running a spec's setup command: confined, but with the network and the user's registries."""

import os
from pathlib import Path

import attrs

from foliot import Access, Grant, Mount, NoReading, Tree, Venue, clip, digest

TIMEOUT_SECONDS = 1800
AFTER_SETUP = {"UV_NO_SYNC": "1", "UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true"}
_SCRIPTS_OFF = {
    "npm_config_ignore_scripts": "true",
    "YARN_ENABLE_SCRIPTS": "false",
    "PIP_ONLY_BINARY": ":all:",
}
_CERTIFICATES = (
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
_REGISTRIES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "GOPROXY", "GOSUMDB", "GOPRIVATE"),
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "NPM_CONFIG_REGISTRY"),
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_NATIVE_TLS", "COREPACK_NPM_REGISTRY"),
)
_SYSTEM_SETTINGS = ("/etc/pip.conf", "/etc/npmrc", "/etc/uv")


async def run_setup(venue: Venue, tree: Tree, *, trusted: bool) -> None:
    """Set a tree up. One whose manifests the agent edited is not `trusted`."""
    spec, environ = venue.spec, venue.host.environ
    if spec.setup is None:
        return
    # Downloads are kept between setups of one project, out of the agent's sight.
    downloads = venue.host.home / "cache" / "downloads" / digest(spec.origin.location, trusted)[:16]
    downloads.mkdir(parents=True, exist_ok=True)
    cache = "/foliot/downloads" if venue.sandbox.relocates else str(downloads)
    grant = Grant(
        readable=(*_SYSTEM_SETTINGS, *{environ[n] for n in _CERTIFICATES if environ.get(n)}),
        env={
            "CI": "true",
            "UV_CACHE_DIR": f"{cache}/uv",
            "UV_LINK_MODE": "copy",
            "PIP_CACHE_DIR": f"{cache}/pip",
            "npm_config_cache": f"{cache}/npm",
            **({} if trusted else _SCRIPTS_OFF),
        },
        inherit=tuple(name for name in environ if name.upper() in _CERTIFICATES + _REGISTRIES),
    )
    ran = await venue.room(attrs.evolve(tree, env={}), grant).run(
        spec.setup,
        timeout=TIMEOUT_SECONDS,
        access=Access(mounts=(Mount(downloads, cache, writable=True),), network=True),
        services=False,
    )
    if ran.exit_code:
        outcome = "timed out" if ran.timed_out else f"exited {ran.exit_code}"
        where = "at base" if trusted else "with the changed dependencies"
        last_lines = clip(" | ".join(ran.text.strip().splitlines()[-6:]), 600)
        raise NoReading(f"setup `{spec.setup}` {outcome} {where}: {last_lines}")


def activated(pristine: Path, tree: Tree, venue: Venue) -> dict[str, str]:
    """Return the variables with which commands use what setup installed."""
    if venue.spec.setup is None:
        return {}
    folders = [
        os.path.normpath(f"{project}/{programs}")
        for project in dict.fromkeys([venue.spec.folder, "."])
        for programs in (".venv/bin", "venv/bin", "node_modules/.bin")
    ]
    found = [f"{tree.work.target}/{each}" for each in folders if (pristine / each).is_dir()]
    path = os.pathsep.join([*found, venue.host.environ.get("PATH", os.defpath)])
    return {**AFTER_SETUP, "PATH": path}
