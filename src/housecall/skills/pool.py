"""All the Skills in force: the built-in ones, overridden and extended by those in the home."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from housecall.core.errors import SkillError
from housecall.core.records import Record
from housecall.skills.folder import DOCUMENT, SPEC, mentions_gate, read_skill
from housecall.skills.skill import Origin, Skill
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

    def get(self, name: str) -> Skill:
        if name in self.skills:
            return self.skills[name]
        if broken := next((each for each in self.broken if each.folder.name == name), None):
            raise SkillError(f"The Skill in {broken.folder} is not valid: {'; '.join(broken.problems)}")
        near = "".join(f" Did you mean {other}?" for other in get_close_matches(name, self.skills, n=1))
        raise SkillError(f"There is no Skill {name!r}.{near} `housecall skills list` shows them all.")


def load_pool(home: Path) -> Pool:
    return add_skills(built_in(), skill_folders(home / "skills"), "user")


@cache
def built_in() -> Pool:
    return add_skills(Pool(), skill_folders(BUILT_IN), "built-in")


def check_skills(home: Path, paths: Sequence[Path]) -> list[tuple[Path, tuple[str, ...]]]:
    """Each Skill's folder with its problems: of those in force, or of the ones given as if they were added."""
    pool = load_pool(home)
    folders = [folder for path in paths for folder in _folders_at(path)]
    if folders:
        pool = add_skills(Pool(skills=pool.skills), folders, "user")
    problems = {skill.folder: () for skill in pool.skills.values()} | {
        each.folder: each.problems for each in pool.broken
    }
    return [(folder, problems.get(folder, ())) for folder in folders or problems]


def _folders_at(path: Path) -> list[Path]:
    path = (path.parent if path.is_file() else path).resolve()
    if not path.is_dir():
        raise SkillError(f"There is no folder {path}.")
    is_skill = (path / DOCUMENT).exists() or (path / SPEC).exists()
    return [path] if is_skill else skill_folders(path) or [path]


def skill_folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("[!._]*") if path.is_dir())


def add_skills(pool: Pool, folders: Iterable[Path], origin: Origin) -> Pool:
    """A new Skill takes the place of one with the same name. If it is broken, the old one stays."""
    skills, broken = dict(pool.skills), list(pool.broken)
    waiting: dict[str, Skill] = {}
    for folder in folders:
        try:
            waiting[folder.name] = read_skill(folder, origin)
        except SkillError as error:
            broken.append(_broken(folder, str(error)))
    while ready := [skill for skill in waiting.values() if skill.extends == skill.name or skill.extends not in waiting]:
        for skill in ready:
            del waiting[skill.name]
            whole, found = _resolve(skill, skills)
            if found:
                broken.append(_broken(skill.folder, *found))
            else:
                skills[skill.name] = whole
    broken += [_broken(skill.folder, "extends: goes round in a circle") for skill in waiting.values()]
    return Pool(skills=dict(sorted(skills.items())), broken=tuple(broken))


def _broken(folder: Path, *found: str) -> Broken:
    return Broken(folder=folder, problems=found, gating=mentions_gate(folder))


def _resolve(skill: Skill, known: Mapping[str, Skill]) -> tuple[Skill, list[str]]:
    """The Skill with what it inherits, and its problems."""
    if skill.extends is None:
        return skill, problems(skill)
    if skill.extends not in known:
        return skill, [f"extends: there is no valid Skill {skill.extends!r}"]
    parent = known[skill.extends]
    replaced_checks = {check.id for check in skill.checks}
    replaced_calls = {call.capability for call in skill.calls}
    whole = skill.model_copy(
        update={
            "match": skill.match or parent.match,
            "calls": (*skill.calls, *(call for call in parent.calls if call.capability not in replaced_calls)),
            "checks": (*skill.checks, *(check for check in parent.checks if check.id not in replaced_checks)),
            "knowledge": (*skill.knowledge, *parent.knowledge),
            "gate": skill.gate.over(parent.gate) if skill.gate else parent.gate,
            "objectives": (*skill.objectives, *parent.objectives),
        }
    )
    return whole, problems(whole)
