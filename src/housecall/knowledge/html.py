"""A web page, or an export from Confluence or Notion, as Markdown that remembers its lines."""

import re
from html.parser import HTMLParser

from housecall.knowledge.splitting import LONGEST_HEADING

_UNSEEN = {"script", "style", "nav", "noscript", "template", "svg", "footer", "button", "select", "iframe"}
# What exports put around a page: its breadcrumbs, its table of contents, who made it.
_FURNITURE = {"breadcrumb-section", "footer", "page-metadata", "toc-macro", "table_of_contents", "headerlink"}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_BLOCKS = {"p", "div", "section", "article", "ul", "ol", "dl", "dt", "dd", "table", "blockquote", "hr", "figure"}
_BLOCKS |= {"details", "summary", "header", "main", "body", "aside", "caption"}
_HEADING = re.compile(r"h[1-6]")
_SCOPE_NAMES = {"service", "services", "skill", "skills"}
DEEPEST_LIST = 8
FENCE = "````"  # longer than any that the code itself is likely to hold


class Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.title = ""
        self.meta: dict[str, str] = {}
        self.lines: list[tuple[int, str]] = []
        self._pieces: list[str] = []
        self._start = 1
        self._prefix = ""
        self._hidden: tuple[str, int] | None = None  # the tag, and how deep in such tags we are
        self._lists: list[int | None] = []  # the next number, or None for bullets
        self._link = ""
        self._in_title = self._in_code = self._in_row = self._first_row = False
        body, end, rest = text.rpartition(">")
        self.feed(body + end + rest.replace("<", "&lt;"))  # the parser would seek the end of each of these anew
        self.close()
        self._flush()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        marks = {given.get("id"), *given.get("class", "").split()}
        if self._hidden:
            self._hidden = (self._hidden[0], self._hidden[1] + (tag == self._hidden[0]))
        elif tag not in _VOID and (tag in _UNSEEN or marks & _FURNITURE or "hidden" in given):
            self._hidden = (tag, 1)
        elif tag == "meta" and given.get("name", "").lower() in _SCOPE_NAMES:
            self.meta[given["name"].lower()] = given.get("content", "")
        elif self._in_code:
            self._pieces += ["\n"] * (tag == "br")
        elif tag == "title":
            self._in_title = True
        elif tag == "a":
            self._link = given.get("href", "") if given.get("href", "").startswith(("http://", "https://")) else ""
        elif tag == "code":
            self.handle_data("`")
        else:
            self._open(tag)

    def _open(self, tag: str) -> None:
        if tag == "tr":
            self._flush()
            self._in_row, self._start = True, self.getpos()[0]
        elif self._in_row:
            self._pieces.append(" | " if tag in ("td", "th") else " " * (tag in (*_BLOCKS, "br", "li", "pre")))
        elif tag == "pre":
            self._flush(gap=True)
            self._in_code, self._start = True, self.getpos()[0]
        elif _HEADING.fullmatch(tag):
            self._flush(gap=True)
            self._prefix = "#" * int(tag[1]) + " "
        elif tag == "li":
            self._flush()
            self._prefix = "   " * min(len(self._lists) - 1, DEEPEST_LIST) + self._bullet()
        elif tag in _BLOCKS or tag == "br":
            self._flush(gap=tag != "br" and not self._lists)
            self._first_row |= tag == "table"
            self._lists += {"ul": [None], "ol": [1]}.get(tag, [])  # type: ignore[arg-type]

    def _bullet(self) -> str:
        if not self._lists or (number := self._lists[-1]) is None:
            return "- "
        self._lists[-1] = number + 1
        return f"{number}. "

    def handle_endtag(self, tag: str) -> None:
        if self._hidden:
            depth = self._hidden[1] - (tag == self._hidden[0])
            self._hidden = (self._hidden[0], depth) if depth else None
        elif self._in_code:
            if tag == "pre":
                self._flush(gap=True)
        elif tag == "title":
            self._in_title = False
        elif tag == "code":
            self.handle_data("`")
        elif tag == "a":
            if self._link and self._pieces and self._link not in self._pieces[-1] and "#" not in self._prefix:
                self._pieces.append(f" ({self._link})")
            self._link = ""
        elif tag in ("tr", "table") or (not self._in_row and (tag in _BLOCKS or _HEADING.fullmatch(tag))):
            if tag in ("ul", "ol") and self._lists:
                self._lists.pop()
            self._flush(gap=tag != "tr" and not self._lists)
            self._prefix = ""

    def handle_data(self, data: str) -> None:
        if self._in_title:
            self.title = " ".join(f"{self.title} {data}".split())[:LONGEST_HEADING]
        elif not self._hidden and (self._pieces or self._in_code or data.strip()):
            if not self._pieces:
                self._start = self.getpos()[0] + data[: len(data) - len(data.lstrip())].count("\n") * (
                    not self._in_code
                )
            self._pieces.append(data)

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):  # how Confluence's own format holds code
            self.handle_data(data.removeprefix("CDATA["))

    def _flush(self, *, gap: bool = False) -> None:
        text = "".join(self._pieces)
        if self._in_code:
            code = list(enumerate(text.rstrip().split("\n"), self._start))
            self.lines += [(self._start, FENCE), *(code if code[0][1] else code[1:]), (code[-1][0], FENCE)]
        elif text := " ".join(text.split()):
            # A paragraph that starts like a heading or a fence is neither.
            text = "\\" + text if not self._prefix and text.startswith(("#", "```", "~~~", "<")) else text
            self.lines.append((self._start, self._prefix + text + " |" * self._in_row))
            if self._in_row and self._first_row:
                self.lines.append((self._start, "|" + " --- |" * self._pieces.count(" | ")))
            self._prefix, self._first_row = "", False
        if gap and self.lines and self.lines[-1][1]:
            self.lines.append((self.lines[-1][0], ""))
        self._pieces, self._in_code, self._in_row = [], False, False
