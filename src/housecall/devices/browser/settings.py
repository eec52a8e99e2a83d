"""What a `browser` connection takes in the configuration, and what its operations take in an action."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from housecall.core.config import Secret
from housecall.core.records import Record
from housecall.devices.connection import UrlPath
from housecall.net.settings import BasicAuth, WebAddress


def origin_of(url: str) -> str:
    """Scheme, host and port, the port always written out. Empty for what has none, such as about:blank."""
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        return ""
    if parts.scheme not in ("http", "https") or not host:
        return ""
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port or (443 if parts.scheme == 'https' else 80)}"


def _within_console(path: str) -> str:
    if not path.startswith("/") or not path.isprintable() or "\\" in path:
        raise ValueError("write a path that starts with /, such as /services; the address comes from the device")
    if {".", ".."} & set(path.partition("?")[0].lower().replace("%2e", ".").split("/")):
        raise ValueError("a path cannot have . or .. as a part")
    return path


PagePath = Annotated[UrlPath, AfterValidator(_within_console)]


class SignIn(Record):
    path: PagePath = "/"
    """A page that shows the form, or leads to it."""
    fields: dict[str, Secret] = Field(min_length=1)
    """What to type, by each field's label."""
    button: str = Field(min_length=1)
    """The name of the button that sends the form."""


class BrowserSettings(Record):
    url: WebAddress
    """The web console, with any path prefix."""
    sign_in: SignIn | None = None
    """Its form. Housecall signs in before the first page, and again when the session ends."""
    basic_auth: BasicAuth | None = None
    """Sent to the console's origin only."""
    origins: tuple[WebAddress, ...] = ()
    """Others that its pages need: its API, its scripts, its sign-in service. All the rest are blocked."""
    insecure: bool = False
    """Do not verify the console's certificate."""
    program: str = ""
    """The path of Chromium. Default: the Chromium or Chrome on `PATH`."""

    @property
    def allowed(self) -> frozenset[str]:
        return frozenset(map(origin_of, (self.url, *self.origins))) - {""}


class Region(Record):
    role: str = Field(pattern=r"^[a-z]+$")
    name: str | None = Field(default=None, min_length=1)
    has: str | None = Field(default=None, min_length=1)  # the whole text of something in it, such as a row's cell


class Element(Record):
    """A name that is filled in as empty is an error, since leaving it out would match any element of the role."""

    role: str | None = Field(default=None, pattern=r"^[a-z]+$")
    name: str | None = Field(default=None, min_length=1)
    label: str | None = Field(default=None, min_length=1)
    within: Region | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.role) == bool(self.label) or (self.label and self.name):
            raise ValueError("give a role and a name, as in {role: button, name: Save}, or else a label")
        return self

    def __str__(self) -> str:
        own = f'field "{self.label}"' if self.label else _called(self.role, self.name)
        if not (region := self.within):
            return own
        return f"{own} in the {_called(region.role, region.name)}" + (f' with "{region.has}"' if region.has else "")


def _called(role: str | None, name: str | None) -> str:
    return f'{role} "{name}"' if name else str(role)


class Open(Record):
    path: PagePath = "/"


class Read(Element):
    path: PagePath | None = None  # with it, the page is loaded afresh in a tab of its own


class Click(Element):
    confirm: str | None = Field(default=None, min_length=1)  # words of the question that may be answered with OK


class Fill(Element):
    text: str = ""


class Select(Element):
    option: str


class Tick(Element):
    checked: bool = True
