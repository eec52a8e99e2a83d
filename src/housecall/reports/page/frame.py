"""What every page shares: the style, the templates' parts, and a policy that lets it load and run nothing."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Protocol

from jinja2 import ChoiceLoader, DictLoader, Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from housecall.core.phrases import counted, first_few
from housecall.reports import story as says
from housecall.reports import text

_SHARED = "housecall.reports.page"

# Enough Markdown for a runbook. HTML, links and images stay text, so a passage cannot make the page fetch anything.
_PASSAGE_RULES = ["backticks", "blockquote", "code", "emphasis", "escape", "fence", "heading", "list", "newline"]


class Render(Protocol):
    def __call__(self, package: str, template: str, *, css: str = "", **values: object) -> str: ...


def render_page(package: str, template: str, *, css: str = "", **values: object) -> str:
    """`template` and `css` lie in the package's `templates` folder. The template extends `frame.html`."""
    style = stylesheet(_SHARED, "report.css") + (stylesheet(package, css) if css else "")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return templates(package).get_template(template).render(style=Markup(style), style_hash=Markup(digest), **values)


def only(*blocks: str) -> Render:
    """Draws these blocks of a page with no frame, for a page that has its own."""

    def render(package: str, template: str, *, css: str = "", **values: object) -> str:
        return Markup(templates(package, framed=False).get_template(template).render(blocks=blocks, **values))

    return render


def stylesheet(package: str, name: str) -> str:
    return files(package).joinpath("templates", name).read_text(encoding="utf-8")


@cache
def templates(*packages: str, framed: bool = True) -> Environment:
    bare = DictLoader({} if framed else {"frame.html": "{% for name in blocks %}{{ self[name]() }}{% endfor %}"})
    environment = Environment(
        loader=ChoiceLoader([bare, *map(PackageLoader, (*packages, _SHARED))]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_printable,
    )
    environment.globals.update(says=says, text=text, counted=counted, first_few=first_few, passage_html=_passage_html)
    return environment


def _printable(value: object) -> object:
    """Every value passes through here on its way into the page, before it is escaped."""
    if isinstance(value, float):
        return f"{round(value, 2):g}"  # coordinates
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(text.plain_lines(value))
    return value


def _passage_html(markdown: str) -> Markup:
    parser = MarkdownIt("zero").enable(_PASSAGE_RULES)
    tokens = parser.parse("\n".join(text.plain_lines(markdown)))
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = "h4"  # below the page's own, for someone who moves by headings
    return Markup(parser.renderer.render(tokens, parser.options, {}))
