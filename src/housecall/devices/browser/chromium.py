"""Start a Chromium that has no profile and can reach only the console."""

import os
import shutil
from contextlib import AsyncExitStack, suppress
from urllib.parse import unquote, urlsplit

from playwright.async_api import Browser, BrowserContext, Error, Playwright, ProxySettings, async_playwright

from housecall.core.redaction import is_secret_name
from housecall.devices.browser.settings import BrowserSettings, origin_of
from housecall.devices.stopping import StopError
from housecall.net.proxies import proxy_for

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FLAGS = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")


async def start(settings: BrowserSettings, stack: AsyncExitStack) -> BrowserContext:
    """Closing the stack ends Chromium."""
    program = next(filter(None, map(shutil.which, [settings.program] if settings.program else PROGRAMS)), None)
    if not program:
        lacking = settings.program or "Chromium"
        raise StopError("unreachable", f"{lacking} is not installed. Install it, or give its path as `program`.")
    basic = settings.basic_auth
    login = (basic.username.reveal(), basic.password.reveal()) if basic else None
    browser = await _launch(await stack.enter_async_context(async_playwright()), program, settings)
    stack.push_async_callback(browser.close)
    origin = origin_of(settings.url).removesuffix(":443" if settings.url.lower().startswith("https") else ":80")
    return await browser.new_context(
        viewport={"width": 1280, "height": 800},
        locale="en-US",  # labels must not depend on the machine that Housecall runs on
        ignore_https_errors=settings.insecure,
        http_credentials={"username": login[0], "password": login[1], "origin": origin} if login else None,
        accept_downloads=False,
        service_workers="block",  # their requests would go unseen
    )


async def _launch(playwright: Playwright, program: str, settings: BrowserSettings) -> Browser:
    proxy = _proxy(settings)

    async def launch(sandbox: bool) -> Browser:
        return await playwright.chromium.launch(
            executable_path=program,
            args=[*_FLAGS, *([] if proxy else ["--no-proxy-server", _only_reaching(settings)])],
            proxy=proxy,
            env={name: value for name, value in os.environ.items() if not is_secret_name(name)},
            chromium_sandbox=sandbox,
            handle_sigint=False,  # Ctrl-C is Housecall's to handle
        )

    with suppress(Error):  # there is no sandbox for root, nor in most containers
        if os.name != "posix" or os.geteuid():
            return await launch(sandbox=True)
    try:
        return await launch(sandbox=False)
    except Error:
        raise StopError("unreachable", f"{program} did not start. See that `{program} --headless` runs.") from None


def _only_reaching(settings: BrowserSettings) -> str:
    """Redirects and web sockets pass Playwright's routes by, but not Chromium's resolver."""
    places = sorted(origin.partition("://")[2] for origin in settings.allowed)
    return "--host-resolver-rules=" + ", ".join([*(f"MAP {place} {place}" for place in places), "MAP * ~NOTFOUND"])


def _proxy(settings: BrowserSettings) -> ProxySettings | None:
    if not (address := proxy_for(settings.url)):
        return None
    parts = urlsplit(address)
    proxy: ProxySettings = {"server": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"}
    if parts.username:
        proxy["username"], proxy["password"] = unquote(parts.username), unquote(parts.password or "")
    return proxy
