"""Approvals, the stop switch and the policy, for the command line, the console and Slack alike.

These only record a decision. Whoever runs the fix sees it, and the door checks it again.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from housecall.core import approvals
from housecall.core.approvals import Decision, Sending, Stop
from housecall.core.config import MAX_FILE_BYTES, Settings, config_path
from housecall.core.errors import ConfigError, HousecallError
from housecall.core.fixes import ENDED, Fix
from housecall.core.home import home as usual_home
from housecall.core.policy import Policy
from housecall.core.text_files import NotTextError, decode
from housecall.guard import deciding
from housecall.guard.rules import SLACK
from housecall.store import Store, open_store
from housecall.store.copying import file_database
from housecall.store.location import FILE_NAME, VARIABLE, following
from housecall.store.settings import DatabaseSettings

Place = Path | str | None


def approve(
    fix_id: str,
    *,
    seen: str,
    by: str,
    home: Place = None,
    config: Place = None,
    address: str = "",
    now: datetime | None = None,
) -> Decision:
    """`seen` is `core.approvals.seen` of the changes that the person was shown. Raises HousecallError."""
    policy = _policy(home, config)
    with _store(home, config) as store:
        fix = waiting(store, fix_id)
        if seen != approvals.seen(fix.awaiting):
            raise HousecallError(f"Fix {fix.id} now waits for other changes than those shown. Look at it again.")
        return deciding.approve(store, policy, fix.id, fix.awaiting, by, now or _now(), address)


def deny(
    fix_id: str,
    *,
    by: str,
    reason: str = "",
    home: Place = None,
    config: Place = None,
    address: str = "",
    now: datetime | None = None,
) -> Decision:
    """The fix changes nothing more, even if it was approved. Raises HousecallError."""
    with _store(home, config) as store:
        fix, now = store.fixes.find(fix_id), now or _now()
        if fix.status in ENDED:
            raise HousecallError(f"Fix {fix.id} has ended, so there is nothing to deny.")
        if by.startswith(SLACK):  # elsewhere, people have shown that they are responders
            asked = fix.awaiting or [change for each in store.guard.decisions(fix.id) for change in each.changes]
            if not asked or deciding.cannot_approve(_policy(home, config), asked, by):
                store.access.record(now, by, "fix.deny.refused", fix.id, "", address)
                raise HousecallError(f'Only its approvers may deny it here. The policy does not name "{by}".')
        return deciding.deny(store, fix.id, by, reason, now, address)


def waiting(store: Store, fix_id: str) -> Fix:
    """Raises HousecallError unless the fix waits for an approval."""
    if (fix := store.fixes.find(fix_id)).status != "waiting":
        raise HousecallError(f"Fix {fix.id} is not waiting for an approval; it is {fix.status}. {fix.reason}".strip())
    return fix


def answer(store: Store, fix: Fix, now: datetime) -> Decision | None:
    """The denial of a fix, or else the approval that stands for what it awaits."""
    decisions, shown = store.guard.decisions(fix.id), approvals.seen(fix.awaiting)
    denials = [each for each in decisions if each.verdict == "denied"]
    live = [each for each in decisions if each.expires_at and each.expires_at > now]
    return next(iter(denials + [each for each in reversed(live) if approvals.seen(each.changes) == shown]), None)


def is_answered(store: Store, fix: Fix, now: datetime) -> bool:
    return answer(store, fix, now) is not None


def stop(*, by: str, reason: str = "", home: Place = None, config: Place = None, address: str = "") -> Stop:
    """No worker begins another attempt until `resume`. A mistake in the configuration does not prevent it."""
    with _store(home, config) as store:
        return store.guard.stop(Stop(by=deciding.plain(by), reason=deciding.plain(reason), at=_now()), address)


def resume(*, by: str, home: Place = None, config: Place = None, address: str = "") -> bool:
    """Whether changes had been stopped."""
    with _store(home, config) as store:
        return store.guard.resume(_now(), by=by, address=address)


def stopped(home: Place = None, config: Place = None) -> Stop | None:
    with _store(home, config) as store:
        return store.guard.stopped()


def unlock(fix_id: str, *, by: str, home: Place = None, config: Place = None, address: str = "") -> list[Sending]:
    """Free a fix's targets, on the word of a person who has looked at them. Raises HousecallError."""
    with _store(home, config) as store:
        now = _now()
        locks = store.guard.locks(now)
        # A lock outlives its fix's record, so the whole id is enough.
        name = fix_id if any(each.fix_id == fix_id for each in locks) else store.fixes.find(fix_id).id
        if any(each.fix_id == name and each.attempt is None and each.quiet_at > now for each in locks):
            raise HousecallError(f"An attempt of fix {name} may still be under way. Try again in a minute.")
        if not (freed := store.guard.unlock(name, now, by=deciding.plain(by), address=address)):
            raise HousecallError(f"Fix {name} holds no lock.")
        return freed


def _policy(home: Place, config: Place) -> Policy:
    return Settings.load(config, _home(home)).section("policy", Policy)


def _home(home: Place) -> Path:
    return usual_home() if home is None else Path(home).absolute()


@contextmanager
def _store(home: Place, config: Place) -> Iterator[Store]:
    """A file that is broken elsewhere still says where the database is."""
    folder = _home(home)
    path = config_path(config, folder)
    if config is not None and not path.is_file():  # or the switch would be thrown in the wrong database
        raise ConfigError(f"There is no {path}.")
    with ExitStack() as stack:
        try:
            with following(path):
                store = stack.enter_context(open_store(folder))
        except ConfigError as error:
            try:
                store = stack.enter_context(_by_its_section(path, folder))
            except HousecallError:
                raise ConfigError(f"{error} Until it is mended, name the database in ${VARIABLE}.") from None
        yield store


@contextmanager
def _by_its_section(path: Path, home: Path) -> Iterator[Store]:
    with TemporaryDirectory() as scratch:
        (alone := Path(scratch, path.name)).write_text(_database_section(path), encoding="utf-8")
        section = Settings.load(alone, home).section("database", DatabaseSettings)
        # A section that is empty may have lost its `url`, and then no worker would see the switch.
        if section.model_fields_set == {"keep"} and path == config_path(None, home) and (home / FILE_NAME).is_file():
            with (database := file_database(home / FILE_NAME)).opened():
                yield Store(database)
        else:
            with following(alone), open_store(home) as store:
                yield store


def _database_section(path: Path) -> str:
    try:
        with path.open("rb") as file:  # not `read_text`: being too large may be what is wrong with it
            text = decode(file.read(MAX_FILE_BYTES))
    except (OSError, NotTextError):
        text = ""
    found = re.search(r"(?m)^database *:.*(?:\n(?:[ #].*)?$)*", text)
    return found[0] if found else "database: unreadable"


def _now() -> datetime:
    return datetime.now(UTC)
