"""One file's bytes as a title, a scope and redacted passages."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import charset_normalizer

from housecall.core import yaml_text
from housecall.core.documents import Scope, Section
from housecall.core.errors import HousecallError
from housecall.core.redaction import redact
from housecall.knowledge.html import Page
from housecall.knowledge.masking import Lines, masked
from housecall.knowledge.splitting import markdown_headings, plain_headings, shortened, split

MARKDOWN = (".md", ".markdown", ".mdx")
HTML = (".html", ".htm", ".xhtml")
TEXT = (".txt", ".text", ".rst", ".adoc")
MOST_BYTES = 20 * 2**20  # a thousand pages of text, or a page with its pictures inside it

# Tried in this order when a file is not UTF-8 and does not name its encoding. A longer list guesses worse.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_DECLARED = re.compile(rb"<meta[^<>]{0,200}charset=[\"']?([\w-]+)", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=[\w#])(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_LOOKS_LIKE_HTML = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)
_EXPORT_ID = re.compile(r"( [0-9a-f]{32}|_\d{5,})$")  # what Notion and Confluence add to a file's name
_PICTURE = re.compile(r"data:[\w/+.-]{1,40};base64,[\w+/=]+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # in output that was pasted from a terminal
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\ufeff\xad]")
_OTHER_FORMATS = (b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf", b"\x89PNG", b"\xff\xd8", b"\x1f\x8b")
_CONVERT = "Save it as Markdown, text or HTML"


class EmptyError(HousecallError):
    """A document with nothing under its headings."""


@dataclass(frozen=True)
class Parsed:
    title: str
    scope: Scope
    sections: list[Section]
    warning: str = ""


def parse(name: str, content: bytes) -> Parsed:
    """Raises HousecallError, without the name, if there is nothing in it to keep."""
    path, text = PurePosixPath(name), _decoded(content)
    if path.suffix.lower() in HTML or _LOOKS_LIKE_HTML.match(text):
        page = _page(text)
        lines, about, warning = page.lines, {"title": page.title, **page.meta}, ""
    else:
        lines, about, warning = _front_matter(text)
    lines = masked(lines)
    is_plain = path.suffix.lower() not in MARKDOWN + HTML and not _LOOKS_LIKE_HTML.match(text)
    headings = plain_headings(lines) if is_plain else markdown_headings(lines)
    opening = next((each.text for each in headings[:1] if each.level == 1), "")
    if sum(each.level == 1 for each in headings) > 1 and opening != about.get("title"):
        opening = ""  # chapters, none of which names the whole
    title = shortened(redact(str(about.get("title") or opening or _EXPORT_ID.sub("", path.stem))))
    if not (sections := split(lines, headings, title)):
        raise EmptyError("it holds no text")
    return Parsed(title, Scope(services=_names(about, "service"), skills=_names(about, "skill")), sections, warning)


def _page(text: str) -> Page:
    try:
        return Page(text)
    except AssertionError:  # how the parser of some Python releases refuses a broken declaration
        raise HousecallError("it is not valid HTML: it has a broken `<![` declaration") from None


def _decoded(content: bytes) -> str:
    if len(content) > MOST_BYTES:
        raise HousecallError(f"it is larger than {MOST_BYTES >> 20} MiB. Split it into several files")
    if content.startswith(_OTHER_FORMATS):
        raise HousecallError(f"it is not text. {_CONVERT}")
    text = _text_of(content)
    clean, controls = _CONTROLS.subn("", _COLOUR.sub("", text))
    if controls > len(text) // 20 + 2:
        raise HousecallError(f"it is not text. {_CONVERT}")
    clean = clean.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", _PICTURE.sub("", clean))


def _text_of(content: bytes) -> str:
    declared = [found[1].decode() for found in _DECLARED.finditer(content[:2048])]
    for encoding in ("utf-8", *declared) if b"\0" not in content[:100] else ():
        try:
            return content.decode(encoding)
        except (ValueError, LookupError):
            continue
    if (best := charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()) is None:
        raise HousecallError("it is not text in a known encoding. Save it as UTF-8")
    return str(best)


def _front_matter(text: str) -> tuple[Lines, dict[str, Any], str]:
    lines = list(enumerate(text.split("\n"), 1))
    if not (found := _FRONT_MATTER.match(text)):
        return lines, {}, ""
    try:
        about, repeats = yaml_text.load("\n" + found[1], last_wins=True), yaml_text.repeats("\n" + found[1])
    except yaml_text.YamlError as error:
        if re.search(r"^(service|skill)s?\s*:", found[1], re.MULTILINE | re.IGNORECASE):
            raise HousecallError(error.in_file("its front matter, which sets a scope")) from None
        about, repeats = {}, []
    if not isinstance(about, dict):  # two rules with prose between them
        return lines, {}, ""
    about = {key.lower(): value for key, value in about.items()}
    if isinstance(about.get("title"), dict):  # a site generator's `{{ page.name }}`
        del about["title"]
    warning = redact(repeats[0].in_file("its front matter")) if repeats else ""
    return lines[found[0].count("\n") + 1 :], about, warning


def _names(about: dict[str, Any], key: str) -> tuple[str, ...]:
    given = about.get(f"{key}s") or about.get(key) or []
    listed = given.split(",") if isinstance(given, str) else given
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise HousecallError(f"`{key}s` in its front matter must be a name or a list of names")
    return tuple(redact(each.strip()) for each in listed if each.strip())
