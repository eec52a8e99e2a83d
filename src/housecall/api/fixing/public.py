"""The Python API of fixes. A dry run comes first: `carry_out` takes nothing else."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from housecall.api.fixing.previewing import preview_offer, preview_task, preview_undo
from housecall.api.running import Progress, home_folder, on_configured_database, silent
from housecall.core.actions import Value
from housecall.core.config import Settings
from housecall.core.errors import HousecallError
from housecall.core.fixes import Change, Fix
from housecall.core.previews import Preview
from housecall.core.users import local_user
from housecall.reports.fixes import news
from housecall.store import open_store


@on_configured_database
def plan_fix(
    run: str, *, device: str = "", config: Path | str | None = None, home: Path | str | None = None
) -> Preview:
    """The dry run of the fix that a diagnosis or an incident offers. Raises `HousecallError` if there is none."""
    settings = Settings.load(config, home_folder(home))
    with open_store(settings.home) as store:
        return preview_offer(store, settings, run, device=device)


@on_configured_database
def plan_task(
    task: str | Path,
    arguments: Mapping[str, Value] | None = None,
    *,
    device: str | Sequence[str] = "",
    use_model: bool = True,
    config: Path | str | None = None,
    home: Path | str | None = None,
) -> Preview:
    """The dry run of an action with its arguments, a plan file, or a sentence. Later devices are fallbacks."""
    settings = Settings.load(config, home_folder(home))
    with open_store(settings.home) as store:
        return preview_task(
            store, settings, str(task), device=device, arguments=arguments, use_model=use_model, files=True
        )


@on_configured_database
def plan_undo(fix: str, *, config: Path | str | None = None, home: Path | str | None = None) -> Preview:
    """The dry run of taking a fix back."""
    settings = Settings.load(config, home_folder(home))
    with open_store(settings.home) as store:
        return preview_undo(store, settings, fix)


@on_configured_database
def carry_out(
    preview: Preview,
    *,
    approve: Callable[[tuple[Change, ...]], bool | None] | None = None,
    wait: bool = True,
    progress: Progress | None = None,
    config: Path | str | None = None,
    home: Path | str | None = None,
) -> Fix:
    """Carry a dry run out, as far as the policy allows, and return the fix once it has ended.

    `approve` is given the exact changes whenever some need an approval, and answers as this process's user: True,
    False, or None to leave it to others. With `wait` false, a fix that nobody has approved comes back `waiting`.
    """
    from housecall.api.fixing import attending  # DBOS is slow to import

    if not preview.possible:
        raise HousecallError(f"It cannot be carried out. {preview.obstacle}")
    say, looks, asked = progress or silent, list[Fix](), list[Fix]()

    def watch(fix: Fix) -> None:
        for line in news(looks.pop() if looks else None, fix):
            say(line)
        looks.append(fix)

    def answer(fix: Fix) -> bool | None:
        if approve is None or fix in asked:
            return None
        asked.append(fix)
        said = approve(fix.awaiting)
        return None if said is None else said is True  # a text such as "no" must not pass for a yes

    settings = Settings.load(config, home_folder(home))
    with open_store(settings.home) as store:
        if store.fixes.get(preview.fix.id):
            raise HousecallError(f"This dry run has been carried out already, as the fix {preview.fix.id}.")
        return attending.carry_out(
            store, settings, preview.fix, attending.Attendant(local_user(), watch, answer, say, wait)
        )
