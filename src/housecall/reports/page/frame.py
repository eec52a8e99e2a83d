"""What every page shares: the style, the templates' parts, and a policy that lets it load and run nothing."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from housecall.reports import story as says
from housecall.reports import text

_SHARED = "housecall.reports.page"

# Enough Markdown for a runbook. HTML, links and images stay text, so a passage cannot make the page fetch anything.
_PASSAGE_RULES = ["backticks", "blockquote", "code", "emphasis", "escape", "fence", "heading", "list", "newline"]


def render_page(package: str, template: str, *, css: str = "", **values: object) -> str:
    """`template` and `css` lie in the package's `templates` folder. The template extends `frame.html`."""
    sheets = [(_SHARED, "report.css"), *([(package, css)] if css else [])]
    style = "".join(files(owner).joinpath("templates", name).read_text(encoding="utf-8") for owner, name in sheets)
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return _templates(package).get_template(template).render(style=Markup(style), style_hash=Markup(digest), **values)


@cache
def _templates(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(_SHARED)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_printable,
    )
    environment.globals.update(says=says, text=text, passage_html=_passage_html)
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
    return Markup(parser.render("\n".join(text.plain_lines(markdown))))
