"""Real Chromium, which fails a test on any complaint in its console. A breach of the page's policy is one."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.servers.process import program

PHONE, DESKTOP = {"width": 375, "height": 740}, {"width": 1280, "height": 800}
PATIENCE = 120_000  # ms, so that a busy machine only makes a test slower
_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_FLAGS += ["--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    path = program("chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_FLAGS) as browser:
        yield browser


@contextmanager
def tab(browser, url, **options):
    with browser.new_context(base_url=url, **{"viewport": DESKTOP, **options}) as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@contextmanager
def without_complaints(page, expected=()):
    """`expected` are parts of the complaints that the test provokes."""
    complaints = []
    listeners = {
        "console": lambda message: complaints.append(message.text) if message.type != "debug" else None,
        "pageerror": lambda error: complaints.append(str(error)),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    try:
        yield page
    finally:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
    unexpected = [each for each in complaints if not any(part in each for part in expected)]
    assert not unexpected, unexpected
