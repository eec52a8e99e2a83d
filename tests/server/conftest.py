from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from starlette.testclient import TestClient

from housecall.core.config import Settings
from housecall.server.app import create_app
from housecall.store import open_store
from tests.server.fleet import open_fleet

NOW = datetime(2024, 5, 17, 3, 20, tzinfo=UTC)


class Site:
    """The application in this process, with no background work and a clock that the test moves."""

    def __init__(self, home, store, token=None):
        self.home, self.store, self.now = home, store, NOW
        self.settings = Settings.load(None, home)
        self.app = create_app(self.settings, store, token=token, clock=lambda: self.now)
        self.stranger = TestClient(self.app, follow_redirects=False)
        self._tokens = {}

    def wait(self, **duration):
        self.now += timedelta(**duration)

    def token(self, role):
        """It is named after its role."""
        if role not in self._tokens:
            self._tokens[role] = self.store.access.create_token(role, role, self.now, by="test")[1]
        return self._tokens[role]

    def client(self, role=None, **options):
        """With that role's bearer token, or with none. All share one event loop, as in a real server."""
        headers = {"Authorization": f"Bearer {self.token(role)}"} if role else {}
        client = TestClient(self.app, headers=headers, follow_redirects=False, **options)
        client.portal = self.stranger.portal
        return client

    def browser(self, role):
        """With a session's cookie and no token. Its `csrf` is what a form must send."""
        client, credentials = self.client(), self.app.state.credentials
        session = credentials.begin_session(self.token(role))
        client.cookies.set("housecall", session)
        client.csrf = client.portal.call(credentials.of_session, session).csrf
        return client


@contextmanager
def open_site(home, token=None):
    with open_store(home) as store:
        store.database.serve()
        site = Site(home, store, token)
        with site.stranger:
            yield site


@pytest.fixture
def site_with(home):
    """Starts a site with this text as its housecall.yaml."""
    with ExitStack() as stack:

        def start(config=None, token=None):
            if config is not None:
                (home / "housecall.yaml").write_text(config)
            return stack.enter_context(open_site(home, token))

        yield start


@pytest.fixture
def fleet(home):
    """Ask for it before `site`, which reads the configuration once."""
    with open_fleet(home) as opened:
        yield opened


@pytest.fixture
def site(site_with):
    return site_with()
