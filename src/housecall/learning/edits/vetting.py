"""What must hold of any text before it is stored as a Skill."""

from pathlib import PurePosixPath

from housecall.core.errors import SkillError
from housecall.core.proposals import Files
from housecall.core.redaction import redact
from housecall.skills.folder import DOCUMENT, MAX_FILE_BYTES, SPEC, read_header, read_spec
from housecall.skills.pool import Pool


def vet(pool: Pool, name: str, files: Files) -> Pool:
    """The pool with these files. Raises SkillError unless they are valid, free of secrets, and grant nothing."""
    refuse_secrets(name, files)
    after = pool.with_files(name, files)
    if not files:
        return after
    quoted = {PurePosixPath(entry.file) for entry in read_spec(files).knowledge}
    for path in map(PurePosixPath, files.keys() - {DOCUMENT, SPEC}):
        if path.is_absolute() or ".." in path.parts or path not in quoted:
            raise SkillError(f"{name}: {path} has no place in a Skill, which holds only the text that it quotes.")
    own = pool.files(name)
    if read_header(files, name).allowed_tools not in (None, own and read_header(own, name).allowed_tools):
        raise SkillError(f"{name}: a Skill only reads, and cannot be given tools. Take `allowed-tools` out.")
    return after


def refuse_secrets(name: str, files: Files) -> None:
    for path, text in files.items():
        if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
            raise SkillError(f"{name}: {path} is larger than {MAX_FILE_BYTES:,} bytes.")
        if (masked := redact(text)) != text:
            pairs = enumerate(zip(text.split("\n"), masked.split("\n"), strict=False), 1)
            line = next((number for number, (plain, hidden) in pairs if plain != hidden), 1)
            raise SkillError(f"{name}: {path}, line {line}, seems to hold a secret, so it is not stored. Take it out.")
