"""Well-known errors in the last lines of each container's log."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import final

import polars as pl

from housecall.analysis.kubernetes.apps import RECENT_SECONDS, App
from housecall.analysis.kubernetes.stating import QUOTE_LIMIT, Proof

LINE_LIMIT = 2_000  # an error names its cause well within this
EXCERPT = 160  # characters of a line: about half a summary
LEAD_IN = 60  # of those, how many may come before the error's own words
KEPT_LINES = 12  # for each signature and log: enough to tell apart the hosts that it could not reach
TAIL_LINES = 100  # an error that has not recurred in this many lines is over
REPEATS = 3  # fewer is a blip, in a workload that is otherwise well

# Both Polars and Python run these, without regard to case.
SIGNATURES = {
    "privileges": r"command denied to user|permission denied for (?:table|relation|schema|database)"
    r"|denied for user \S+ to database|not authorized on \S+ to execute|NOPERM ",
    "credentials": r"access denied for user|password authentication failed|WRONGPASS|NOAUTH |ACCESS_REFUSED|ORA-01017"
    r"|login failed for user '|ERR (?:invalid password|(?:client sent )?AUTH)|AuthenticationFailed|MongoSecurityExc"
    r"|SASL\w* ?authentication ?(?:failed|exception)|bad auth ?:|authentication failure.{0,40}redis"
    r"|no pg_hba\.conf entry|is not allowed to connect to this (?:MySQL|MariaDB)|ORA-2800[01]"
    r"|Mongo\w{0,12}Error: Authentication failed",
    "exhausted": r"too many connections|too many clients already|remaining connection slots|max_user_connections"
    r"|max number of clients reached|ORA-00020|too many open connections"
    r"|no more connections allowed|has exceeded the 'max_\w+' resource",
    "schema": r"unknown (?:database|column) '|(?:database|relation|column|role) \S+ does not exist"
    r"|table \S+ doesn't exist|no such table",
    "replica": r"read.only option so|READONLY you can't write|in a read-only transaction|NotWritablePrimary"
    r"|running in read-only mode|during recovery \(SQLSTATE 25006",
    "store-full": r"OOM command not allowed|MISCONF |the table \S+ is full|could not extend file"
    r"|read-only-allow-delete|exceeded flood-stage|got error 28 from storage engine",
    "store-unready": r"the database system is (?:starting up|shutting down|in recovery mode)|LOADING Redis is loading"
    r"|CLUSTERDOWN |MASTERDOWN |WSREP has not yet prepared",
    "locks": r"lock wait timeout exceeded|deadlock (?:found|detected)|statement due to lock timeout"
    r"|waiting for table metadata lock|could not (?:obtain lock on|acquire change log lock)|ORA-000(?:54|60)",
    "pool": r"connection is not available, request timed out|QueuePool limit|pool (?:is )?exhausted"
    r"|connection pool timeout|timeout acquiring a connection|(?:obtain|waiting for|fetch)\w{0,3} (?:a )?(?:new )?"
    r"connection from (?:the )?(?:connection )?pool|could not get a resource from the pool",
    "heap": r"\b(?:OutOf)?MemoryError|OutOfMemoryException|heap out of memory|runtime: out of memory",
    "rbac": r"is forbidden: User \S{1,3}system:serviceaccount",
    "disk-full": r"no space left on device|disk quota exceeded|ENOSPC",
    "read-only": r"read-only file system|EROFS",
    "permission": r"permission denied|EACCES|operation not permitted|file\.AccessDeniedException"
    r"|UnauthorizedAccessException",
    "bind": r"address already in use|EADDRINUSE|port \d+ (?:is|was) already in use",
    "files": r"too many open files|EMFILE",
    "certificate": r"x509: |certificate has expired|PKIX path|CERTIFICATE_VERIFY_FAILED|SSLHandshakeException",
    "setting": r"(?:environment|env) var\w*.{0,60}(?:not set|missing|required|not defined|empty|undefined)"
    r"|missing (?:required )?(?:env|config)|could not resolve placeholder|(?-i:KeyError: '[A-Z_]{3,}')"
    r"|(?-i:[A-Z]{2,20}_[A-Z_]{2,40})\W{1,3}(?:is not set|not set|must be set|is required)"
    r"|(?:invalid|bad|malformed) config|(?:failed to|error|cannot|unable to) (?:pars|load|read)\w* (?:\w+ )?config"
    r"|fatal config file error|unknown directive",
    "command": r"exec format error|executable file not found|command not found|sh: .{1,80}: not found"
    r"|cannot find module|can't open file|could not find or load main class|unable to access jarfile|no module named"
    r"|unknown flag|flag provided but not defined|unrecognized (?:option|argument)|exec \S+: no such file",
    "dns": r"UnknownHostException|no such host|name or service not known|failure in name resolution|ENOTFOUND"
    r"|EAI_AGAIN|could not (?:translate host name|resolve host)|host not found|name resolver error|NXDOMAIN"
    r"|DNS resolution failed|lookup \S+ on \S+:53|bad address '|unable to resolve host|unknown MySQL server host",
    "timeout": r"i/o timeout|connect(?:ion)? time(?:d )?out|ETIMEDOUT|upstream timed out|ConnectTimeout",
    "refused": r"connection refused|ECONNREFUSED|UnableToConnect|communications link failure|no route to host"
    r"|no healthy upstream|(?:failed to|could not|unable to|can't|cannot) connect|error while dialing"
    r"|upstream connect error",
    "not-found": r"HTTP/[\d.]{1,3}\W{1,3}404\b|status\w{0,5}\W{1,4}404\b",
    "listening": r"(?:listening|listen|serving|started|starting|running).{0,40}(?:\bport\S{0,4} ?|:)\d{2,5}\b",
}
UNREACHABLE = ("dns", "timeout", "refused")

_ERROR = r"caused by|(?:error|exception)\b|panic|fatal|\[emerg\]|\bfail|cannot|unable to"
_CAUSE = re.compile(r"(?i)(?:caused by:|nested exception is|with root cause) (?=\S)")
_INLINE_FRAMES = re.compile(r"(?<!\s)\s+at [\w.$<>`]{1,300}\(")
_FRAME = r"^(?:\S+ )?\s*(?:at |\.\.\. \d|File \x22|--- End)"
_STAMPS = re.compile(
    r"^(?:\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z|[+-]\d\d:?\d\d)?\]?\s+)*"
    r"(?:\d+:[A-Z] \d\d \w{3} \d{4} [\d:.]+ [#*.-] |\d+ (?=\[[A-Z]))?"  # Redis's own stamp; MySQL's thread
    r"(?:Caused by: )?"
)
_NO_LOG = "unable to retrieve container logs for "  # the kubelet's words, in place of the container's
_LOG = ("service", "container", "run")


@final
@dataclass(frozen=True)
class Clue:
    signature: str
    service: str
    container: str | None
    previous: bool  # from the run before the last restart
    lines: tuple[str, ...]  # the last few, newest first
    count: int = 1
    lasting: bool = False  # whether it is among the log's latest lines

    @property
    def quote(self) -> str:
        """The newest line, from shortly before the error to its end, where a chain of errors gives its reason."""
        line = _STAMPS.sub("", self.lines[0])
        if len(line) <= EXCERPT:
            return line
        known = SIGNATURES.get(self.signature)
        if not known and (causes := list(_CAUSE.finditer(line))):
            start = error = causes[-1].end()
        else:
            hit = re.search(known or _ERROR, line, re.IGNORECASE)
            error = hit.start() if hit else 0
            start = line.find(" ", error - LEAD_IN, error) + 1 if error > LEAD_IN else 0
            start = start or max(error - LEAD_IN, 0)
        frames = _INLINE_FRAMES.search(line, error)
        text = ("…" if start else "") + line[start : frames.start() if frames else None]
        ending = QUOTE_LIMIT // 3
        if len(text) <= QUOTE_LIMIT:
            return text
        head, tail = text[: QUOTE_LIMIT - ending - 1], text[-ending:]
        return re.sub(r"(?<= )\S{1,20}$", "", head) + "…" + re.sub(r"^\S{1,20}(?= )", "", tail)  # at whole words

    @property
    def proof(self) -> Proof:
        parts = [self.service, self.container and f"container {self.container}", self.previous and "previous run"]
        repeats = f"{self.count} lines such as: " if self.count > 1 else ""
        line = self.lines[0] if len(self.lines[0]) <= EXCERPT else self.quote  # a short view shows only the start
        query = ", ".join(part for part in parts if isinstance(part, str))
        return Proof(query, repeats + line, "logs", logged_by=self.service)

    def naming(self, *words: str) -> "Clue | None":
        """The same clue, narrowed to the lines that hold one of these hosts, addresses or paths."""
        wanted = "|".join(re.escape(word) for word in words if word)
        lines = tuple(line for line in self.lines if wanted and re.search(rf"(?<![\w-])(?:{wanted})(?![\w-])", line))
        return replace(self, lines=lines, count=len(lines)) if lines else None


class Logs:
    def __init__(self, logs: pl.DataFrame, filed: Mapping[App, Sequence[str]], observed_at: datetime | None) -> None:
        """`filed` gives the names that each workload's lines go by."""
        self._filed = filed
        now = _present(logs, observed_at)
        stale = pl.col("time") < now - timedelta(seconds=RECENT_SECONDS) if now else pl.lit(False)
        tail = (pl.len() - pl.int_range(pl.len())).over(_LOG) <= TAIL_LINES
        self._lines = logs.select(
            *_LOG, pl.col("message").str.slice(0, LINE_LIMIT), lasting=tail & ~stale.fill_null(False)
        )
        by_name: dict[str, list[Clue]] = defaultdict(list)
        # A line counts for the first signature that it fits.
        fitting = [pl.when(_fits(pattern)).then(pl.lit(name)) for name, pattern in SIGNATURES.items()]
        signed = self._lines.select(pl.col("message").unique()).with_columns(signature=pl.coalesce(fitting))
        groups = (
            self._lines.join(signed.drop_nulls("signature"), on="message", maintain_order="left")
            .group_by("signature", *_LOG, maintain_order=True)
            .agg(pl.col("message").reverse().unique(maintain_order=True).head(KEPT_LINES), pl.len(), pl.any("lasting"))
        )
        for signature, service, container, run, lines, count, lasting in groups.iter_rows():
            by_name[service].append(Clue(signature, service, container, bool(run), tuple(lines), count, lasting))
        self._clues = {app: [clue for name in names for clue in by_name.get(name, ())] for app, names in filed.items()}
        self._relayed: dict[App, list[Clue]] = defaultdict(list)

    def hand_back(self, app: App, clue: Clue, owners: Mapping[str, App]) -> None:
        """Credit some lines of a clue to the workloads whose errors they only repeat."""
        rest = tuple(line for line in clue.lines if line not in owners)
        self._clues[app] = [replace(one, lines=rest) if one is clue else one for one in self._clues[app]]
        for owner in dict.fromkeys(owners.values()):
            lines = tuple(line for line in clue.lines if owners.get(line) is owner)
            self._relayed[owner].append(replace(clue, lines=lines, count=len(lines)))

    def clues(self, app: App, *signatures: str) -> list[Clue]:
        """The errors that bear on its state now, in the order asked for, the main container's first."""
        found = [
            clue
            for clue in self._clues[app]
            if clue.signature in signatures
            and clue.lines
            and (clue.lasting or app.failing)
            and (app.failing or (not clue.previous and clue.count >= REPEATS))
        ]
        found.sort(key=lambda clue: (clue.container is not None, signatures.index(clue.signature)))
        return found + [clue for clue in self._relayed.get(app, ()) if clue.signature in signatures]

    def first(self, app: App, *signatures: str, naming: tuple[str, ...] = ()) -> Clue | None:
        clues = self.clues(app, *signatures)
        return next(filter(None, (clue.naming(*naming) if naming else clue for clue in clues)), None)

    def announcements(self, app: App) -> list[str]:
        """The lines in which it says where it serves."""
        return [line for clue in self._clues[app] if clue.signature == "listening" for line in clue.lines]

    def listening(self, app: App) -> set[str]:
        """The ports that it says it serves on."""
        hits = (re.search(SIGNATURES["listening"], line, re.IGNORECASE) for line in self.announcements(app))
        return {re.split(r"\D", hit[0])[-1] for hit in hits if hit}

    def last_words(self, app: App, container: str) -> Clue | None:
        """The line that best says why a container died: the last error of its last full run, or else its last line."""
        lines = self._lines.filter(pl.col("service").is_in(self._filed[app]), pl.col("message").str.contains(r"\S"))
        lines = lines.filter(~pl.col("message").str.starts_with(_NO_LOG))
        own = lines.filter(pl.col("container") == container)
        lines = own if own.height else lines.filter(pl.col("container").is_null())
        previous = lines.filter(pl.col("run").is_not_null())
        lines = (
            (previous if previous.height else lines).filter(~pl.col("message").str.contains(_FRAME)).tail(TAIL_LINES)
        )
        errors = lines.filter(_fits(_ERROR))
        if lines.is_empty():
            return None
        service, name, run, message, _ = (errors if errors.height else lines).row(-1)
        return Clue("error" if errors.height else "last", service, name, bool(run), (message,))


def _fits(pattern: str) -> pl.Expr:
    # A Unicode word boundary would take Polars off its fast engine.
    return pl.col("message").str.contains("(?i)" + pattern.replace(r"\b", r"(?-u:\b)"))


def _present(logs: pl.DataFrame, observed_at: datetime | None) -> datetime | None:
    """When the logs were taken. One that is stamped in local time runs hours ahead, and must not age the others."""
    ends: list[datetime] = logs.group_by("service").agg(pl.max("time"))["time"].drop_nulls().sort().to_list()
    if observed_at and ends:
        return min(observed_at, ends[-1])
    return next(iter(ends[-2:]), None)
