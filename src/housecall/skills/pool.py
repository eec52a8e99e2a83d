"""All the Skills in force: the built-in ones, overridden and extended by those in the home and its database."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from housecall.core.errors import HousecallError, SkillError
from housecall.core.proposals import Files, SkillVersion
from housecall.core.records import Record
from housecall.skills import offshoots
from housecall.skills.folder import DOCUMENT, SPEC, Source, mentions_gate, read_skill, read_source, read_spec, slips
from housecall.skills.skill import Origin, Skill
from housecall.skills.stored import in_force, latest_versions
from housecall.skills.validation import problems

BUILT_IN = Path(__file__).parent / "builtin"


class Broken(Record):
    """A folder that was left out. One bad Skill must not stop a diagnosis."""

    folder: Path
    problems: tuple[str, ...]
    gating: bool = False  # it may have set tolerances, so no release passes without it


class Pool(Record):
    skills: dict[str, Skill] = {}
    broken: tuple[Broken, ...] = ()
    sources: dict[str, Source] = {}  # the text of each Skill that is not built in
    notes: tuple[str, ...] = ()  # warnings about Skills that are in force, or stored
    incomplete: bool = False  # the database could not be read, so whatever Skills it holds are missing

    @property
    def warnings(self) -> tuple[str, ...]:
        """For the report of any run that used it."""
        return (
            *(f"The Skill {each.folder.name} was left out: {each.problems[0]}" for each in self.broken),
            *self.notes,
        )

    def files(self, name: str) -> Files:
        """A Skill's own text. Empty for one that is only built in, or not there."""
        return self.sources[name].files if name in self.sources else {}

    def with_files(self, name: str, files: Files) -> "Pool":
        """The pool as it would be with this text, or with none. Raises SkillError if that breaks any Skill."""
        sources = {other: source for other, source in self.sources.items() if other != name}
        if files:
            folder = self.sources[name].folder if name in self.sources else Path(name)
            sources[name] = Source(folder=folder, files=files)
        pool = add_sources(built_in(), sources.values(), "user")
        known = {each.folder.name for each in self.broken} - {name}
        if harmed := next((each for each in pool.broken if each.folder.name not in known), None):
            raise SkillError(f"The Skill {harmed.folder.name} would not be valid: {'; '.join(harmed.problems)}")
        unread = tuple(each for each in self.broken if each.folder.name not in self.sources)
        return self.model_copy(
            update={"skills": pool.skills, "sources": pool.sources, "broken": (*unread, *pool.broken)}
        )

    def get(self, name: str) -> Skill:
        if name in self.skills:
            return self.skills[name]
        if broken := next((each for each in self.broken if each.folder.name == name), None):
            raise SkillError(f"The Skill in {broken.folder} is not valid: {'; '.join(broken.problems)}")
        near = "".join(f" Did you mean {other}?" for other in get_close_matches(name, self.skills, n=1))
        raise SkillError(f"There is no Skill {name!r}.{near} `housecall skills list` shows them all.")


def load_pool(home: Path) -> Pool:
    """Creates no database, and does without one that cannot be read."""
    try:
        return pool_of(home, latest_versions(home))
    except HousecallError as error:
        note = f"Stored Skills were left out: {error}"
        return pool_of(home, ()).model_copy(update={"notes": (note,), "incomplete": True})


def pool_of(home: Path, latest: Iterable[SkillVersion]) -> Pool:
    sources, broken = _read(skill_folders(home / "skills"))
    notes: list[str] = []
    stored: dict[str, Source] = {}
    for version in (version for version in latest if version.files):
        name, place = version.skill, home / "skills" / version.skill
        stored[name], _ = in_force(version, None, place)
        sources[name], found = in_force(version, sources.get(name), place)
        notes += found
    pool = add_sources(Pool(skills=built_in().skills, broken=broken), sources.values(), "user")
    # A slip in a hand edit must not take the accepted edits with it.
    if slipped := [
        each for each in pool.broken if stored.get(each.folder.name) not in (None, sources.get(each.folder.name))
    ]:
        sources |= {each.folder.name: stored[each.folder.name] for each in slipped}
        pool = add_sources(Pool(skills=built_in().skills, broken=(*broken, *slipped)), sources.values(), "user")
    notes += [f"The Skill {name}: {slip}." for name in pool.sources for slip in _slips(pool, name)]
    return pool.model_copy(update={"notes": tuple(notes)})


@cache
def built_in() -> Pool:
    return add_skills(Pool(), skill_folders(BUILT_IN), "built-in")


def check_skills(home: Path, paths: Sequence[Path]) -> list[tuple[Path, tuple[str, ...]]]:
    """Each Skill's folder with its problems: of those in force, or of the ones given as if they were added."""
    pool = load_pool(home)
    folders = [folder for path in paths for folder in folders_at(path)]
    if folders:
        pool = add_skills(Pool(skills=pool.skills), folders, "user")
    problems = {
        skill.folder: tuple(f"{slip}. The Skill is used meanwhile" for slip in _slips(pool, name))
        for name, skill in pool.skills.items()
    } | {each.folder: each.problems for each in pool.broken}
    return [(folder, problems.get(folder, ())) for folder in folders or problems]


def _slips(pool: Pool, name: str) -> list[str]:
    source, skill = pool.sources.get(name), pool.skills.get(name)
    return slips(source.files) if source and skill and skill.folder == source.folder else []


def folders_at(path: Path) -> list[Path]:
    path = (path.parent if path.is_file() else path).resolve()
    if not path.is_dir():
        raise SkillError(f"There is no folder {path}.")
    is_skill = (path / DOCUMENT).exists() or (path / SPEC).exists()
    return [path] if is_skill else skill_folders(path) or [path]


def parents_first(folders: Sequence[Path]) -> list[Path]:
    """In an order in which each Skill can be added after the one that it extends."""
    parents = {name: read_spec(source.files).extends for name, source in _read(folders)[0].items()}

    def depth(folder: Path) -> int:
        line = [folder.name]
        while (parent := parents.get(line[-1])) and parent not in line:
            line.append(parent)
        return len(line)

    return sorted(folders, key=depth)


def skill_folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("[!._]*") if path.is_dir())


def add_skills(pool: Pool, folders: Iterable[Path], origin: Origin) -> Pool:
    sources, broken = _read(folders)
    return add_sources(pool.model_copy(update={"broken": (*pool.broken, *broken)}), sources.values(), origin)


def _read(folders: Iterable[Path]) -> tuple[dict[str, Source], tuple[Broken, ...]]:
    sources, broken = {}, []
    for folder in folders:
        try:
            sources[folder.name] = read_source(folder)
        except SkillError as error:
            broken.append(Broken(folder=folder, problems=(str(error),), gating=mentions_gate(folder)))
    return sources, tuple(broken)


def add_sources(pool: Pool, sources: Iterable[Source], origin: Origin) -> Pool:
    """A new Skill takes the place of one with the same name. If it is broken, the old one stays."""
    skills, broken = dict(pool.skills), list(pool.broken)
    new = {source.folder.name: source for source in sources}
    waiting: dict[str, Skill] = {}
    for name, source in new.items():
        try:
            waiting[name] = read_skill(source, origin)
        except SkillError as error:
            broken.append(_broken(source, str(error)))
    while ready := [skill for skill in waiting.values() if skill.extends == skill.name or skill.extends not in waiting]:
        for skill in ready:
            del waiting[skill.name]
            whole, found = _resolve(skill, skills)
            if found:
                broken.append(_broken(new[skill.name], *found))
            else:
                skills[skill.name] = whole
    broken += [_broken(new[skill.name], "extends: goes round in a circle") for skill in waiting.values()]
    own = pool.sources | new if origin == "user" else {}
    return Pool(skills=dict(sorted(skills.items())), broken=tuple(broken), sources=own)


def _broken(source: Source, *found: str) -> Broken:
    return Broken(folder=source.folder, problems=found, gating=mentions_gate(source.folder, source.files))


def _resolve(skill: Skill, known: Mapping[str, Skill]) -> tuple[Skill, list[str]]:
    """The Skill with what it inherits, and its problems."""
    if skill.extends is None:
        return skill, problems(skill)
    if skill.extends not in known:
        return skill, [f"extends: there is no valid Skill {skill.extends!r}"]
    parent = known[skill.extends]
    replaced_checks = {check.id for check in skill.checks} | offshoots.replaced(skill.checks, parent.checks)
    replaced_calls = {call.capability for call in skill.calls if not call.extra}
    whole = skill.model_copy(
        update={
            "guidance": f"{skill.guidance}\n\n{parent.guidance}".strip(),
            "match": skill.match or parent.match,
            "calls": (*skill.calls, *(call for call in parent.calls if call.capability not in replaced_calls)),
            "checks": (*skill.checks, *(check for check in parent.checks if check.id not in replaced_checks)),
            "knowledge": (*skill.knowledge, *parent.knowledge),
            "gate": skill.gate.over(parent.gate) if skill.gate else parent.gate,
            "objectives": (*skill.objectives, *parent.objectives),
        }
    )
    return whole, problems(whole)
