"""A git repository's history, as changes to services. A commit shows that code changed, not that it was deployed."""

import asyncio
import re
import shlex
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Self

import polars as pl
from pydantic import Field, field_validator, model_validator

from housecall.core.config import ConfigPath
from housecall.core.errors import SourceError
from housecall.core.globs import fits
from housecall.core.phrases import clip, counted, first_few
from housecall.core.records import Record, Texts
from housecall.core.redaction import redact
from housecall.core.report import Outcome
from housecall.core.tables import CHANGES
from housecall.core.times import minute_of
from housecall.net.settings import WebAddress
from housecall.signals.answer import Answer
from housecall.signals.live.git_layout import Layout
from housecall.signals.live.git_repository import Commit, Repository
from housecall.signals.live.source import Query, Source
from housecall.signals.live.wording import age, census

COMMIT = "commit"
MOST_COMMITS = 5000  # looked at, back from the window's end: their times need not be in order
STALE = timedelta(minutes=15)  # a commit that landed later than this before the onset has hardly been deployed
LONGEST_SUBJECT = 100
SHORT_ID = 8
_ADDRESS = re.compile(r"<?[\w.+-]{1,64}@(?:[\w-]+\.)+[A-Za-z]{2,}\b>?")
_REMOTE = re.compile(r"\s*(?:[\w+]+://|[\w.-]+@[\w.-]+:)")
_NO_TITLE = re.compile(r"#|[\w-]+-by:|Conflicts:|See merge request|\* ")
_LEFT_BEHIND = "`git fetch` does not move the branch, so later commits are missing: clone with --mirror, not --bare"
_SCHEMA = pl.Schema({**CHANGES, "query": pl.String(), "link": pl.String()})

Owners = Callable[[str], list[str]]  # the services that a file belongs to


class GitSettings(Record):
    path: ConfigPath
    """A clone on this machine, ordinary or `--mirror`, or one folder of it."""
    branch: str | None = None
    """Any ref. `origin/BRANCH` is used if it exists, since a fetch moves only that. Default: the remote's default
    branch, else the current one."""
    service: str | None = None
    """In place of `services`: every commit belongs to this one."""
    services: dict[str, Texts] = {}
    """For each service, its folders or globs, from `path`. `*` also matches `/`. Default: by the layout."""
    kind: str = COMMIT
    """Set `release` where landing on the branch is what deploys, as with GitOps."""
    ui_url: WebAddress | None = None
    """The repository's web page. Evidence links to `/commit/ID` under it."""
    max_rows: int = Field(default=2000, ge=1)
    """Beyond this many changes, those nearest the onset are kept."""

    @field_validator("path", mode="before")
    @classmethod
    def _is_no_address(cls, path: object) -> object:
        """Taken for a path, it would be quoted in errors with its token no longer recognised."""
        if isinstance(path, str) and _REMOTE.match(path):
            raise ValueError("give a folder on this machine, not an address: make one with `git clone --mirror`")
        return path

    @field_validator("branch")
    @classmethod
    def _is_a_name(cls, branch: str | None) -> str | None:
        if branch and (branch.startswith(("-", "^")) or not branch.isprintable()):
            raise ValueError("give the name of a branch or tag, which cannot start with - or ^")
        return branch

    @model_validator(mode="after")
    def _one_mapping(self) -> Self:
        if self.service and self.services:
            raise ValueError("give service or services, not both")
        if empty := [name for name, patterns in self.services.items() if not patterns]:
            raise ValueError(f"give the paths of {empty[0]}, such as [services/{empty[0]}]")
        return self


class Git(Source):
    Settings = GitSettings
    capabilities = ("changes.recent",)

    settings: GitSettings

    def __init__(self, settings: GitSettings) -> None:
        super().__init__(settings)
        self._repository = Repository(settings.path)

    async def fetch(self, query: Query) -> Answer:
        return await asyncio.to_thread(self._answer, query)

    async def check(self) -> str:
        return await asyncio.to_thread(self._check)

    def _answer(self, query: Query) -> Answer:
        shallow = self._repository.is_shallow()
        ref, tip = self._tip()
        if tip is None:
            return Answer("empty", detail=f"{self.settings.path} has no commits yet")
        history = self._repository.history(tip, MOST_COMMITS, query.window.end)
        recent = [each for each in history if each.time >= query.window.start]
        losses = self._staleness(tip, query.onset)
        if shallow and (not history or (not history[-1].parents and history[-1] in recent)):
            losses.append("the clone is too shallow to cover the window: deepen it with `git fetch --shallow-since`")
            recent = recent[:-1]  # with its parent missing, it would seem to have changed every file
        elif len(history) == MOST_COMMITS and history[-1] in recent:
            losses.append(f"read only the latest {MOST_COMMITS:,} commits")
        table, notes = self._changes(recent, tip, query)
        if table.height > self.settings.max_rows:
            losses.append(
                f"kept the {self.settings.max_rows:,} of {table.height:,} changes nearest the onset (`max_rows`)"
            )
            nearness = (pl.col("time") - pl.lit(query.onset.astimezone(UTC))).abs()
            table = table.sort(nearness, maintain_order=True).head(self.settings.max_rows)
        if not (recent or losses):
            latest = f"; the last before it is from {minute_of(history[0].time)}" if history else ""
            notes.append(f"{ref} has no commit in this window{latest}")
        outcome: Outcome = "partial" if losses else "data" if table.height else "empty"
        start, end = (f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for time in (query.window.start, query.window.end))
        asked = self._command("log", "--first-parent", "--stat", f"--since={start}", f"--until={end}", ref)
        return Answer(outcome, table.sort("time", "service", "description"), "; ".join(losses + notes), asked)

    def _check(self) -> str:
        shallow = self._repository.is_shallow()
        ref, tip = self._tip()
        if tip is None:
            raise SourceError(f"{self.settings.path} has no commits yet. Check `path`.")
        if self._repository.is_left_behind(tip):
            raise SourceError(f"In {self.settings.path}, {_LEFT_BEHIND}.")
        files = self._repository.files(tip)
        owners = self._owners(lambda: files, None)
        if not (services := {name for file in files for name in owners(file)}):
            raise SourceError(
                f"No file in {self.settings.path} belongs to a service. Name the one that it holds with "
                "`service: NAME`, or map paths with `services: {NAME: [FOLDER]}`."
            )
        newest, fetched = self._repository.history(tip, 1)[0].time, self._last_fetch()
        unmatched = set(self.settings.services) - services
        parts = [
            f"{ref}, whose newest commit is {age(newest)} old",
            f"last fetched {age(fetched)} ago" if fetched else "",
            "a shallow clone" if shallow else "",
            census(services),
            f"no file matches the paths of {first_few(sorted(unmatched), 5)}" if unmatched else "",
        ]
        return "; ".join(filter(None, parts))

    def _tip(self) -> tuple[str, str | None]:
        """The remote's branch comes first: a fetch moves only that, and what was never pushed was never deployed."""
        branch = self.settings.branch
        tried = {f"origin/{branch or 'HEAD'}": f"refs/remotes/origin/{branch or 'HEAD'}"} if branch != "HEAD" else {}
        if not branch and (own := self._repository.current_branch()):  # not every clone knows the remote's default
            tried[f"origin/{own}"] = f"refs/remotes/origin/{own}"
        for name, ref in (tried | {branch or "HEAD": branch or "HEAD"}).items():
            if tip := self._repository.resolve(ref):
                return name, tip
        if branch:
            raise SourceError(f"{self.settings.path} has no branch or tag {branch}. Check `branch`, or fetch it.")
        return "HEAD", None

    def _last_fetch(self) -> datetime | None:
        return self._repository.last_fetch() if self._repository.remote_name() else None

    def _staleness(self, tip: str, onset: datetime) -> list[str]:
        if self._repository.is_left_behind(tip):
            return [_LEFT_BEHIND]
        fetched = self._last_fetch()
        if fetched is None or max(fetched, self._repository.history(tip, 1)[0].time) >= onset - STALE:
            return []
        return [f"the clone was last fetched at {minute_of(fetched)}, and lacks later commits: run `git fetch`"]

    def _changes(self, commits: list[Commit], tip: str, query: Query) -> tuple[pl.DataFrame, list[str]]:
        if not commits:
            return _SCHEMA.to_frame(), []
        owners = self._owners(lambda: self._repository.files(tip), query.namespace)
        changed = self._repository.changed(commits)
        touched = {each: {name for file in changed[each.id] for name in owners(file)} for each in commits}
        rows = [
            (commit.time, name, self.settings.kind, self._describe(commit), *self._cite(commit))
            for commit, names in touched.items()
            for name in sorted(names)
            if fits(name, query.services)
        ]
        unowned = sum(not names for names in touched.values())
        notes = [f"{unowned:,} of {counted(len(commits), 'commit')} touched no service's files"] if unowned else []
        return pl.DataFrame(rows, _SCHEMA, orient="row"), notes

    def _owners(self, files: Callable[[], list[str]], namespace: str | None) -> Owners:
        if service := self.settings.service:
            return lambda _: [service]
        if self.settings.services:
            patterns = {name: _with_contents(paths) for name, paths in self.settings.services.items()}
            return lambda file: [name for name, paths in patterns.items() if fits(file, paths)]
        folder = self.settings.path.resolve()
        is_top = (folder / ".git").exists() or (folder / "HEAD").exists()
        name = (is_top and self._repository.remote_name()) or folder.name.removesuffix(".git")
        layout = Layout(files(), name, namespace)
        return lambda file: list(filter(None, [layout.service(file)]))

    def _describe(self, commit: Commit) -> str:
        """A merge's own subject names a branch; forges put the request's title on the next line."""
        is_merge = len(commit.parents) > 1 and commit.subject.startswith("Merge ")
        title = commit.body if is_merge and commit.body and not _NO_TITLE.match(commit.body) else commit.subject
        title = " ".join(_ADDRESS.sub("[address]", redact(title[:10_000])).split())
        title = clip(title, LONGEST_SUBJECT)
        doubt = "; not known to be deployed" if self.settings.kind == COMMIT else ""
        return f"{commit.id[:SHORT_ID]} {title}".strip() + doubt

    def _cite(self, commit: Commit) -> tuple[str, str | None]:
        link = f"{self.settings.ui_url}/commit/{commit.id}" if self.settings.ui_url else None
        return self._command("show", "--first-parent", "--stat", commit.id[:12]), link

    def _command(self, *arguments: str) -> str:
        return shlex.join(["git", "-C", str(self.settings.path), *arguments])


def _with_contents(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """A folder stands for all that is in it."""
    plain = [each.removeprefix("./").strip("/") for each in patterns]
    return tuple(form for each in plain for form in (("*",) if each in ("", ".") else (each, f"{each}/*")))
