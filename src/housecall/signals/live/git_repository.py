"""Ask git about a repository, without fetching, prompting, or running anything that its configuration names."""

import os
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from housecall.core.deadline import DEFAULT, seconds_left
from housecall.core.errors import SourceError

MOST_BYTES = 128 * 2**20  # of one command's output
_LATEST = 253402300799  # the last second of the year 9999

# Only plumbing is run, which reads none of the settings for pagers, signatures and diff programs. The rest is here.
_OPTIONS = ("--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.devnull)
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone would fetch what it lacks, with a program of its choosing
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}


@dataclass(frozen=True)
class Commit:
    id: str
    time: datetime  # the committer's
    parents: tuple[str, ...]
    subject: str
    body: str


@dataclass(frozen=True)
class Repository:
    path: Path  # the repository, or the one folder of it that matters

    def is_shallow(self) -> bool:
        """Raises SourceError if this is no repository."""
        return self._run("rev-parse", "--is-shallow-repository").strip() == "true"

    def resolve(self, ref: str) -> str | None:
        found = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}", may_miss=True)
        return found.strip() or None

    def current_branch(self) -> str | None:
        return self._run("symbolic-ref", "--quiet", "--short", "HEAD", may_miss=True).strip() or None

    def is_left_behind(self, tip: str) -> bool:
        """A clone made with --bare keeps what it fetches only in FETCH_HEAD, and looks fresh all the same."""
        if self._run("config", "--get-all", "remote.origin.fetch", may_miss=True) or tip != self.resolve("HEAD"):
            return False
        fetched = self.resolve("FETCH_HEAD")
        return fetched not in (None, tip) and self._run("merge-base", tip, "FETCH_HEAD", may_miss=True).strip() == tip

    def history(self, tip: str, most: int, until: datetime | None = None) -> list[Commit]:
        """First parents only, so that a branch's work counts when it was merged. The tip comes first."""
        limits = [f"--max-count={most}", *([f"--min-age={int(until.timestamp())}"] if until else [])]
        form = "--format=%x00%H %ct %P%x00%s%x00%b"
        fields = self._run("rev-list", "--first-parent", "--encoding=UTF-8", form, *limits, tip, "--").split("\0")
        commits = []
        for head, subject, body in zip(fields[1::3], fields[2::3], fields[3::3], strict=True):
            name, seconds, *parents = head.split(" ")
            time = datetime.fromtimestamp(min(int(seconds) if seconds.isdigit() else 0, _LATEST), UTC)
            first_line = body.partition("\n")[0]  # the rest ends in the next commit's header
            commits.append(Commit(name, time, tuple(filter(None, parents)), subject, first_line))
        return commits

    def changed(self, commits: list[Commit]) -> dict[str, list[str]]:
        """The files that each commit changed, against its first parent. A moved file counts under both names."""
        pairs = "".join(" ".join([each.id, *each.parents[:1]]) + "\n" for each in commits)
        options = ("-r", "-z", "--raw", "--root", "--relative", "--no-renames", "--no-ext-diff", "--no-textconv")
        fields = iter(self._run("diff-tree", "--stdin", *options, feed=pairs).split("\0"))
        files: dict[str, list[str]] = {each.id: [] for each in commits}
        current: list[str] = []
        for field in fields:
            if field.startswith(":"):  # modes and ids; whatever follows is a name, however odd
                current.append(next(fields, ""))
            elif field:
                current = files[field]
        return files

    def files(self, tip: str) -> list[str]:
        return self._run("ls-tree", "-r", "-z", "--name-only", tip).split("\0")[:-1]

    def remote_name(self) -> str | None:
        """The last part of the address that it was cloned from. The rest may hold a token."""
        address = self._run("config", "--get", "remote.origin.url", may_miss=True).strip().partition("?")[0]
        return address.replace(":", "/").rstrip("/").rpartition("/")[2].removesuffix(".git") or None

    def last_fetch(self) -> datetime | None:
        """Cloning writes `packed-refs`, and each fetch FETCH_HEAD, which one that fails leaves empty."""
        places = self._run("rev-parse", "--git-path", "FETCH_HEAD", "--git-path", "packed-refs").splitlines()
        for place in places:
            with suppress(OSError):
                if (status := (self.path / place).stat()).st_size:
                    return datetime.fromtimestamp(status.st_mtime, UTC)
        return None

    def _run(self, *arguments: str, feed: str = "", may_miss: bool = False) -> str:
        # GIT_DIR and its like, as a hook or a CI job sets them, would point git at another repository.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG_")}
        seconds = seconds_left() if seconds_left() < float("inf") else DEFAULT.total_seconds()
        try:
            with tempfile.TemporaryFile() as output:
                done = subprocess.run(
                    ["git", "-C", str(self.path), *_OPTIONS, *arguments],
                    input=feed.encode(),
                    stdout=output,
                    stderr=subprocess.PIPE,
                    env=inherited | _ENVIRONMENT,
                    timeout=max(seconds, 0),
                    check=False,
                )
                output.seek(0)
                content = output.read(MOST_BYTES + 1)
        except FileNotFoundError:
            raise SourceError("git is not installed, or not on the PATH.") from None
        except subprocess.TimeoutExpired:
            raise SourceError(f"git took too long in {self.path}. Raise the source's `deadline`.") from None
        if done.returncode and not (may_miss and done.returncode == 1):
            raise SourceError(self._explain(done.stderr.decode(errors="replace")))
        if len(content) > MOST_BYTES:
            raise SourceError(f"git said over {MOST_BYTES >> 20} MiB. Point `path` at one folder of {self.path}.")
        return content.decode(errors="replace")

    def _explain(self, said: str) -> str:
        if "not a git repository" in said or "cannot change to" in said:
            return f"{self.path} is not a git repository that can be read. `path` names a clone on this machine."
        if "dubious ownership" in said:
            return f"{self.path} belongs to another user. If you trust it, add it to git's `safe.directory`."
        if "promisor" in said or "lazy fetching" in said:
            return f"{self.path} is a partial clone that lacks trees. Clone it with --filter=blob:none at the least."
        return f"git failed in {self.path}: {said.strip().rpartition(chr(10))[2][:300]}"
