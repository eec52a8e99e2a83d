"""Make a small change to a Skill's files, or write new ones."""

from typing import Any

from housecall.core.errors import SkillError
from housecall.core.proposals import Files
from housecall.core.records import Record
from housecall.core.redaction import redact, redact_record
from housecall.skills.folder import DOCUMENT, SPEC, read_spec
from housecall.skills.layout import dump, load, rewrite
from housecall.skills.pool import Pool, built_in
from housecall.skills.skill import Skill
from housecall.skills.spec import Call, Check, Knowledge, Match


class Edit(Record):
    checks: tuple[Check, ...] = ()  # added, or put in the place of the one with the same id
    drop_checks: tuple[str, ...] = ()  # ids; an inherited check is muted
    calls: tuple[Call, ...] = ()  # added to those that the Skill makes
    drop_calls: tuple[Call, ...] = ()  # a new call to the same capability takes the place of a dropped one
    knowledge: tuple[Knowledge, ...] = ()
    guidance: str = ""  # Markdown, added at the end of SKILL.md
    match: Match | None = None


def blank(name: str, description: str, extends: str | None = None) -> Files:
    header = dump({"name": name, "description": " ".join(redact(description).split())})
    return {DOCUMENT: f"---\n{header}\n---\n", SPEC: "format: 1\n" + (f"extends: {extends}\n" if extends else "")}


def edited(pool: Pool, name: str, edit: Edit, description: str = "") -> Files:
    """The Skill's own files after the edit, in which secrets are masked. With a description, a missing Skill is made.

    A built-in Skill gets an extension of the same name, so that upgrades still reach the rest of it.
    """
    if description and name not in pool.skills and name not in pool.sources:
        return apply_edit(blank(name, description), edit)
    skill = pool.get(name)
    files = pool.files(name) or blank(name, skill.description, extends=name)
    extends = read_spec(files).extends
    return apply_edit(files, edit, (built_in() if extends == name else pool).get(extends) if extends else None)


def apply_edit(files: Files, edit: Edit, parent: Skill | None = None) -> Files:
    edit, spec, data = redact_record(edit), read_spec(files), load(files[SPEC])
    if edit.match and edit.match != spec.match:
        data["match"] = _kept(data.get("match"), _written(edit.match))
    calls = _calls(list(spec.calls), edit, parent)
    checks = _checks({check.id: check for check in spec.checks}, edit, parent)
    knowledge = [*spec.knowledge, *(entry for entry in edit.knowledge if entry not in spec.knowledge)]
    _put(data, "calls", spec.calls, calls)
    _put(data, "knowledge", spec.knowledge, knowledge)
    _put(data, "checks", spec.checks, checks)
    document, added = files[DOCUMENT], edit.guidance.strip()
    if added and f"\n{added}\n" not in f"{document}\n":
        document = f"{document.rstrip()}\n\n{added}\n"
    return files | {DOCUMENT: document, SPEC: files[SPEC] if data == load(files[SPEC]) else rewrite(files[SPEC], data)}


def _calls(own: list[Call], edit: Edit, parent: Skill | None) -> list[Call]:
    def inherited(capability: str) -> list[Call]:
        replaced = any(call.capability == capability and not call.extra for call in own)
        return [call for call in parent.calls if call.capability == capability] if parent and not replaced else []

    added = list(edit.calls)
    for call in edit.drop_calls:
        if call not in own:  # inherited calls to one capability can only be replaced together
            own += [each.model_copy(update={"extra": False}) for each in inherited(call.capability)]
            call = call if call in own else call.model_copy(update={"extra": False})
        if call not in own:
            raise SkillError(f"The Skill makes no such call to {call.capability}.")
        heir = next((each for each in added if each.capability == call.capability), None)
        added = [each for each in added if each is not heir]
        own[own.index(call) : own.index(call) + 1] = [heir.model_copy(update={"extra": call.extra})] if heir else []
        if call in inherited(call.capability):
            raise SkillError(f"The only call to {call.capability} is inherited, so it can be changed but not dropped.")
    for call in added:
        if not any(call == each.model_copy(update={"extra": call.extra}) for each in own + inherited(call.capability)):
            own.append(call.model_copy(update={"extra": bool(inherited(call.capability))}))
    return own


def _checks(own: dict[str, Check], edit: Edit, parent: Skill | None) -> list[Check]:
    inherited = {check.id: check for check in parent.checks} if parent else {}
    for name in edit.drop_checks:
        if name in inherited:
            own[name] = Check(id=name, when=inherited[name].when, weight=0, summary="muted")
        elif own.pop(name, None) is None:
            raise SkillError(f"The Skill has no check {name!r}.")
    own |= {check.id: check for check in edit.checks if check.id in own or check != inherited.get(check.id)}
    return list(own.values())


def _put(data: dict[str, Any], key: str, before: tuple[Record, ...], after: list[Any]) -> None:
    """An entry keeps the user's own spelling of whatever did not change in it."""
    spelt = list(zip(before, data.get(key) or [], strict=True))
    gone = [(record, raw) for record, raw in spelt if record not in after]

    def entry(record: Record) -> Any:
        for old, raw in spelt:
            if old == record:
                return raw
        for old, raw in gone:
            if all(getattr(old, field, None) == getattr(record, field, None) for field in ("id", "capability")):
                return _kept(raw, _written(record))
        return _written(record)

    if after:
        data[key] = [entry(record) for record in after]
    elif before:
        del data[key]


def _kept(raw: Any, new: Any) -> Any:
    if isinstance(raw, dict) and isinstance(new, dict):
        return {key: _kept(raw.get(key), value) for key, value in new.items()}
    return [new] if isinstance(raw, list) and isinstance(new, str) else new


def _written(record: Record) -> Any:
    return _plain(record.model_dump(mode="json", exclude_defaults=True))


def _plain(value: Any, key: str = "") -> Any:
    """As the loader would read it back: all text, and a list of one pattern as that pattern."""
    if isinstance(value, dict):
        return {name: _plain(item, name) for name, item in value.items()}
    if isinstance(value, list):
        alone = len(value) == 1 and isinstance(value[0], str) and key != "scenes"
        return value[0] if alone else [_plain(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
