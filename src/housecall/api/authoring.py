"""Propose a new Skill, or an edit to one, from a sentence and from what the sources hold."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from housecall.agents.diagnose import diagnose_event
from housecall.api.diagnosis import read_live
from housecall.api.running import Progress, event_of, home_folder, new_id, on_configured_database, silent, start
from housecall.core.bundle import Bundle
from housecall.core.config import Settings
from housecall.core.errors import HousecallError, ModelError, SkillError
from housecall.core.events import Focus
from housecall.core.proposals import EditOrigin, Proposal
from housecall.learning import edits
from housecall.learning.authoring import wishes
from housecall.learning.authoring.drafting import Draft, brief_for, discover, nothing_held
from housecall.learning.authoring.ground import Ground
from housecall.learning.authoring.refining import refine
from housecall.signals.bundle import read_bundle
from housecall.skills.editing import Edit, blank, edited
from housecall.skills.folder import read_header
from housecall.skills.pool import Pool, load_pool
from housecall.skills.spec import Call
from housecall.store import open_store

if TYPE_CHECKING:
    from housecall.routing import Router

SEARCH = "search-for-a-draft"  # a Skill that is in force only while the sources are searched


@on_configured_database
def new_skill(
    wish: str,
    *,
    bundle: Path | str | None = None,
    run: str | None = None,
    name: str | None = None,
    config: Path | str | None = None,
    home: Path | str | None = None,
    use_model: bool = True,
    author: str = "",
    progress: Progress | None = None,
) -> Proposal:
    """Draft a Skill for a service or a sentence, from a bundle, a stored run, or else the live sources.

    With no live source, the last run is used. Nothing changes until the proposal is accepted.
    """
    desk = _Desk.open(wish, config, home, progress)
    if name is not None:
        read_header(blank(name, "a draft"), name)
        if name in desk.pool.skills:
            raise SkillError(f"There is a Skill {name} already. Change it with `housecall skills refine`.")
    ground = desk.ground(bundle, run)
    if ground is None:
        raise HousecallError("There is nothing to draft from. Give --bundle, or name your sources: `housecall init`.")
    brief = brief_for(desk.wish, ground, desk.pool, name)

    async def draft(router: "Router | None") -> Draft:
        if router is None:
            return await discover(brief, ground, desk.pool)
        from housecall.learning.authoring.asking import compose

        if not (brief.subjects or brief.plan.metrics or brief.plan.tables) and " " not in desk.wish:
            raise SkillError(nothing_held(desk.wish, (), ground))  # a misspelt service is not for a model to guess
        return await compose(brief, ground, desk.pool, router)

    return desk.propose(draft, "draft", ground, author, use_model)


@on_configured_database
def refine_skill(
    name: str,
    wish: str,
    *,
    bundle: Path | str | None = None,
    run: str | None = None,
    config: Path | str | None = None,
    home: Path | str | None = None,
    use_model: bool = True,
    author: str = "",
    progress: Progress | None = None,
) -> Proposal:
    """Propose the smallest edit that does what the sentence says. Data is found as for `new_skill`."""
    desk = _Desk.open(wish, config, home, progress)
    desk.pool.get(name)
    ground = desk.ground(bundle, run)
    return desk.propose(
        lambda router: refine(name, desk.wish, ground, desk.pool, router), "refinement", ground, author, use_model
    )


@dataclass(frozen=True)
class _Desk:
    wish: str
    settings: Settings
    pool: Pool
    progress: Progress

    @classmethod
    def open(cls, wish: str, config: Path | str | None, home: Path | str | None, progress: Progress | None) -> "_Desk":
        folder = home_folder(home)
        return cls(wishes.tidy(wish), Settings.load(config, folder), load_pool(folder), progress or silent)

    def ground(self, bundle: Path | str | None, run: str | None) -> Ground | None:
        if bundle is not None and run is not None:
            raise HousecallError("Give --bundle or --run, but not both.")
        self.progress("Reading what there is")
        if bundle is not None:
            return self._studied(read_bundle(Path(bundle)))
        if run is None and self.settings.config.sources:
            return replace(self._studied(self._live(self._searching())), reread=self._live)
        with open_store(self.settings.home) as store:
            if run is None and not store.runs.recent(1):
                return None
            chosen = store.runs.get("last" if run is None else run).id
            archive = store.runs.bundle(chosen)
        if archive is None:
            raise HousecallError(f"Run {chosen} was stored without its data. Give another, or --bundle.")
        with TemporaryDirectory() as folder:
            (path := Path(folder, "run.zip")).write_bytes(archive)
            return self._studied(read_bundle(path), chosen)

    def propose(
        self,
        write: Callable[["Router | None"], Awaitable[Draft]],
        origin: EditOrigin,
        ground: Ground | None,
        author: str,
        use_model: bool,
    ) -> Proposal:
        async def work() -> Draft:
            if not (use_model and self.settings.config.models):
                return await write(None)
            from housecall.routing import open_router

            self.progress("Asking the model")
            try:
                async with open_router(self.settings, run_id=new_id()) as router:
                    return await write(router)
            except ModelError as error:
                plain = await write(None)
                return replace(plain, notes=(*plain.notes, f"Made without a model. {error}"))

        self.progress("Trying it")
        draft, run = start(work()).result(), ground.report.id if ground else ""
        reason = " ".join([f'Asked for: "{self.wish}".', *draft.notes])
        return edits.propose(
            self.settings.home, self.pool, draft.name, draft.files, origin=origin, reason=reason, author=author, run=run
        )

    def _studied(self, bundle: Bundle, run: str = "") -> Ground:
        event, clock = event_of(bundle.alert, bundle.focus), datetime.now(UTC)
        return Ground(
            bundle, start(diagnose_event(event, bundle, self.pool, run_id=run, clock=clock, progress=silent)).result()
        )

    def _live(self, pool: Pool) -> Bundle:
        return read_live(Focus(), None, None, self.settings.path, self.settings.home, pool, self.progress)

    def _searching(self) -> Pool:
        """Left to choose, a live source reads only some metrics. So it is also asked for the sentence's words."""
        patterns = wishes.search_patterns(wishes.topic(self.wish)) if " " in self.wish else ()
        if not patterns:
            return self.pool
        call = Call(capability="metrics.series", parameters={"metrics": patterns})
        return self.pool.with_files(SEARCH, edited(self.pool, SEARCH, Edit(calls=(call,)), "Searches"))
