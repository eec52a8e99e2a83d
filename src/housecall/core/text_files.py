"""The one way to read a small text file that a person wrote."""

from pathlib import Path

from housecall.core.errors import HousecallError


class NotTextError(HousecallError):
    """Its message follows the name of the file: `is larger than…`."""


def read_text(path: Path, most_bytes: int) -> str:
    """It is opened once, so a pipe will do. Raises NotTextError and OSError."""
    with path.open("rb") as file:
        content = file.read(most_bytes + 1)
    if len(content) > most_bytes:
        raise NotTextError(f"is larger than {most_bytes:,} bytes")
    return decode(content)


def decode(content: bytes) -> str:
    """PowerShell saves UTF-16, and Notepad adds a mark to UTF-8. Lines come to end in `\\n`. Raises NotTextError."""
    try:
        text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeError:
        raise NotTextError("is not UTF-8 text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
