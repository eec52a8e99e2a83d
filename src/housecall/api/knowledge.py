"""Add, list, search and remove a team's documents."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from housecall.api.running import Progress, home_folder, silent
from housecall.core.documents import Added, Document, Hit, Scope, Section
from housecall.core.errors import HousecallError
from housecall.core.globs import fits
from housecall.core.redaction import redact
from housecall.knowledge.library import Library, Query, embed_missing
from housecall.knowledge.reading import HTML, MARKDOWN, MOST_BYTES, TEXT, EmptyError, parse
from housecall.knowledge.shelving import Arrival, shelve
from housecall.ml import embedder
from housecall.signals.bundle.files import open_files
from housecall.skills.pool import load_pool
from housecall.store import Store, open_store
from housecall.store.values import storable

FILES_AT_ONCE = 500  # in one transaction, so that nobody waits long for the lock
MOST_HITS = 100
_ARCHIVES = (".zip", ".tar.gz", ".tgz")
_UNREAD = (".pdf", ".doc", ".docx", ".odt", ".rtf")  # worth a word when passed over; pictures and styles are not

Home = Path | str | None


def add(
    *paths: Path | str,
    services: Sequence[str] = (),
    skills: Sequence[str] = (),
    home: Home = None,
    progress: Progress | None = None,
) -> list[Added]:
    """Store files, folders or archives of Markdown, text and HTML. A file that cannot be read costs only itself."""
    folder, scope, progress = home_folder(home), _scope(services, skills), progress or silent
    results: list[Added] = []
    with open_store(folder) as store:
        read = (each for path in paths for each in _read(path))
        while some := list(islice(read, FILES_AT_ONCE)):
            arrivals = [each for each in some if isinstance(each, Arrival)]
            results += shelve(store.knowledge, arrivals, scope, _now())
            results += [each for each in some if isinstance(each, Added)]
            progress(f"Read {len(results):,} files")
        results += _missing(store.knowledge.documents(), paths)
        _prepare(store, folder, progress)
    return results


def add_content(
    name: str, content: bytes | str, *, services: Sequence[str] = (), skills: Sequence[str] = (), home: Home = None
) -> Added:
    """Store an upload, in place of the document of that name if there is one. Raises `HousecallError` if it is bad."""
    folder, scope, name = home_folder(home), _scope(services, skills), _clean(name).strip()
    if not name:
        raise HousecallError("Give the document a name, such as runbooks/checkout.md.")
    try:
        parsed = parse(name, content.encode(errors="replace") if isinstance(content, str) else content)
    except HousecallError as error:
        raise HousecallError(f"{name}: {error}.") from None
    with open_store(folder) as store:
        [result] = shelve(store.knowledge, [Arrival(name, "", parsed)], scope, _now())
        _prepare(store, folder, silent)
    return result


def unknown_skills(added: Sequence[Added], *, home: Home = None) -> list[str]:
    """The patterns in these documents' scopes that fit no Skill. A misspelt one would silently never be cited."""
    patterns = {pattern for each in added if each.document for pattern in each.document.skills}
    names = load_pool(home_folder(home)).skills if patterns else {}
    return sorted(pattern for pattern in patterns if not any(fits(name, [pattern]) for name in names))


def documents(*, home: Home = None) -> list[Document]:
    with open_store(home_folder(home)) as store:
        return store.knowledge.documents()


def show(name: str, *, home: Home = None) -> tuple[Document, list[Section]]:
    """A document, by name or id, as it is stored. A citation, such as `db.md:42`, gives only that passage."""
    cited = re.fullmatch(r"(.+):(\d{1,9})", name)
    with open_store(home_folder(home)) as store:
        document, sections = store.knowledge.get(cited[1] if cited else name)
    if not cited:
        return document, sections
    line = max((each.line for each in sections if each.line <= int(cited[2])), default=sections[0].line)
    return document, [each for each in sections if each.line == line]


def search(
    question: str, *, services: Sequence[str] = (), skills: Sequence[str] = (), limit: int = 5, home: Home = None
) -> list[Hit]:
    """The passages that bear on a question, best first; none if none does.

    With `services` or `skills`, documents that are only for others are left out.
    """
    folder, scope = home_folder(home), _scope(services, skills)
    if not question.strip():
        raise HousecallError("Give some words to search for.")
    if not 0 < limit <= MOST_HITS:
        raise HousecallError(f"--limit must be from 1 to {MOST_HITS}.")
    with open_store(folder) as store:
        library = Library(store.knowledge, folder, embedder.load(folder))
        return library.search(Query(_clean(question), scope.services, scope.skills), limit)


def remove(*names: str, home: Home = None) -> list[Document]:
    """Forget documents, or all that came from a folder. If one name is not found, nothing is removed."""
    folder = home_folder(home)
    with open_store(folder) as store:
        removed = store.knowledge.remove(names)
        Library(store.knowledge, folder, None)  # so that the index forgets them too
    return removed


def pull(*, home: Home = None, progress: Progress | None = None) -> Path:
    """Download the embedder, and embed the documents that are already stored. Returns the model's folder."""
    folder, progress = home_folder(home), progress or silent
    progress(f"Fetching {embedder.REPOSITORY}")
    place = embedder.pull(folder)
    with open_store(folder) as store:
        _prepare(store, folder, progress)
    return place


def _prepare(store: Store, home: Path, progress: Progress) -> None:
    """Do now what a diagnosis must not wait for."""
    progress("Indexing")
    Library(store.knowledge, home, None)
    if model := embedder.load(home):
        embed_missing(store.knowledge, model, progress)


def _read(given: Path | str) -> Iterator[Arrival | Added]:
    if not str(given).strip():  # an unset variable, which as a path would be the working folder
        yield Added(name='""', outcome="failed", detail="the path is empty")
        return
    try:
        path = Path(given).resolve()
        if path.is_dir() or path.name.lower().endswith(_ARCHIVES):
            yield from _read_all(path)
        else:
            yield _read_one(Path(given).name, path, path)
    except (HousecallError, OSError, ValueError, RuntimeError) as error:
        yield Added(name=_clean(str(given)), outcome="failed", detail=_clean(str(error)))


def _read_all(root: Path) -> Iterator[Arrival | Added]:
    with open_files(root) as files:
        wanted = sorted(
            name for name in [*files.paths, *files.refused] if name.lower().endswith(MARKDOWN + HTML + TEXT)
        )
        prefix = f"{root.name}/" if root.is_dir() else ""  # an export's own name is different each time
        if not wanted:
            raise HousecallError("it holds no Markdown, text or HTML file")
        for name in wanted:
            if name in files.refused:
                yield Added(name=_clean(prefix + name), outcome="failed", detail=files.refused[name])
            else:
                yield _read_one(prefix + name, files.paths[name], root / name, may_be_empty=True)
        for name in sorted(name for name in files.paths if name.lower().endswith(_UNREAD)):
            yield Added(name=_clean(prefix + name), outcome="skipped", detail="save it as Markdown, text or HTML")
        for name in sorted(files.refused.keys() - set(wanted)):
            yield Added(name=_clean(prefix + name), outcome="skipped", detail=files.refused[name])


def _read_one(name: str, path: Path, origin: Path, *, may_be_empty: bool = False) -> Arrival | Added:
    name = _clean(name)
    try:
        if not path.is_file():
            raise HousecallError("it is not a file" if path.exists() else "there is no such file or folder")
        with path.open("rb") as file:
            return Arrival(
                name, _clean(origin.as_posix()), parse(name, file.read(min(path.stat().st_size, MOST_BYTES) + 1))
            )
    except OSError as error:
        return Added(name=name, outcome="failed", detail=f"it cannot be read: {error.strerror}")
    except HousecallError as error:
        # Every export has pages that only hold other pages.
        return Added(
            name=name,
            outcome="skipped" if may_be_empty and isinstance(error, EmptyError) else "failed",
            detail=str(error),
        )


def _missing(stored: Sequence[Document], paths: Sequence[Path | str]) -> list[Added]:
    folders = tuple(f"{Path(path).resolve().as_posix()}/" for path in paths if path and os.path.isdir(path))  # noqa: PTH112
    return [
        Added(name=each.name, outcome="missing", detail="its file is gone, but it is still stored", document=each)
        for each in stored
        if each.origin.startswith(folders) and not Path(each.origin).exists()
    ]


def _scope(services: Sequence[str], skills: Sequence[str]) -> Scope:
    def names(flag: str, given: Sequence[str]) -> tuple[str, ...]:
        listed = [name.strip() for each in ([given] if isinstance(given, str) else given) for name in each.split(",")]
        if not all(listed):
            raise HousecallError(f"--{flag} is empty.")
        return tuple(map(_clean, listed))

    return Scope(services=names("service", services), skills=names("skill", skills))


def _clean(text: str) -> str:
    return redact(storable(text))


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
