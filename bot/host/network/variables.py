"""The variables that tell a sandbox's programs of the proxy."""

from collections.abc import Mapping
from pathlib import Path

from bot.host.system.loopback import Address


def proxy_variables(proxy: Address, direct: str, env: Mapping[str, str]) -> dict[str, str]:
    """`direct` lists the hosts that need no proxy.

    These also replace the operator's own variables, which may hold a login.
    """
    host, port = proxy
    url = f"http://{host}:{port}"
    usual = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": direct}
    # Java reads none of those, and Maven reads Java's only when it is told to.
    java = " ".join(f"-D{it}.proxyHost={host} -D{it}.proxyPort={port}" for it in ("http", "https"))
    java += " -Daether.connector.http.useSystemProperties=true"
    # Java ignores HOME too, so it is told where to keep downloads. Maven splits options at spaces.
    if " " not in (home := str(Path.home())):
        java += f" -Duser.home={home}"
    return {
        **usual,
        **{name.lower(): value for name, value in usual.items()},
        "NODE_USE_ENV_PROXY": "1",
        "YARN_HTTP_PROXY": url,
        "YARN_HTTPS_PROXY": url,
        **{name: f"{env.get(name, '')} {java}".strip() for name in ("MAVEN_OPTS", "JAVA_OPTS")},
    }
