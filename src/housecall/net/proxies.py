"""Which proxy the environment names for an address."""

from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies


def proxy_for(url: str) -> str | None:
    """httpx would read NO_PROXY itself, but ignores ranges such as 10.0.0.0/8, which clusters rely on."""
    parts, named = urlsplit(url), getproxies()
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    spared = ["localhost", "127.0.0.0/8", "::1", *named.get("no", "").lower().replace(",", " ").split()]
    proxy = named.get(parts.scheme) or named.get("all")
    if not proxy or any(_covers(entry, host, port) for entry in spared):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str, port: int) -> bool:
    try:
        return ip_address(host) in ip_network(entry, strict=False)
    except ValueError:
        name = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
        return entry == "*" or host == name or host.endswith(f".{name}")
