"""The manual's links lead somewhere, and every page can be reached from the README."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def anchors(page):
    """As GitHub makes them from headings."""
    seen, found = Counter(), set()
    for opening, title in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in title.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def links(page):
    """The file and anchor of each relative link or picture."""
    addresses = [urlsplit(each.attrs.get("href") or each.attrs["src"]) for each in inline(page, "link_open", "image")]
    return [
        ((page.parent / unquote(each.path)).resolve() if each.path else page, unquote(each.fragment))
        for each in addresses
        if not each.scheme
    ]


def broken(page):
    return [
        f"{file.name}#{anchor}".rstrip("#")
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    assert broken(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# The `gate`'s [use](page.md)\n## Twice\n## Twice\n```sh\n# comment\n```\n"
        "[a](#the-gates-use) [b](page.md#twice-1) [c](#comment) ![d](gone.png) [e](https://example.com/x#y)\n\n"
        "| a |\n|---|\n| [f](gone.md) |\n"
    )

    assert broken(page) == ["page.md#comment", "gone.png", "gone.md"]


def test_the_readme_links_to_every_page_and_every_picture_is_shown():
    assert set(PAGES[1:]) - {file for file, _ in links(README)} == set()
    shown = {file for page in PAGES for file, _ in links(page)}
    assert {file for file in ROOT.glob("docs/*.*") if not file.name.startswith(".")} - shown == set()


def test_the_pages_that_messages_and_examples_name_exist():
    files = [
        file
        for folder in ("src", "examples", "deploy", "benchmarks")
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".py", ".yaml", ".html", ".service")
    ]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8"))}
    named.discard("docs/runbook.md")  # in a user's repository

    assert named
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_the_files_and_functions_that_the_architecture_names_exist():
    page, package = ROOT / "docs" / "architecture.md", ROOT / "src" / "housecall"
    paths = {each.content for each in inline(page, "code_inline") if re.fullmatch(r"[\w/]+(/|/\w+\.\w+)", each.content)}
    starts = re.findall(r"`(\w+)` in\s`([\w/]+\.py)`", page.read_text(encoding="utf-8"))

    assert paths
    assert starts
    assert {
        path for path in paths if not any((top / path).exists() for top in (package, ROOT, ROOT / "tests"))
    } == set()
    assert [name for name, file in starts if not re.search(rf"\b{name}\b", (package / file).read_text())] == []
