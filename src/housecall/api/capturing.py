"""Save what the live sources hold as a bundle."""

import io
import tempfile
import zipfile
from datetime import timedelta
from pathlib import Path

from housecall.api.diagnosis import AlertBody, read_live
from housecall.api.running import Progress
from housecall.core.bundle import Bundle
from housecall.core.errors import HousecallError
from housecall.core.events import Focus
from housecall.core.files import write_whole
from housecall.core.folding import folded
from housecall.core.home import PRIVATE_FOLDER
from housecall.signals.bundle import pack_bundle
from housecall.skills.pool import load_pool


def capture(
    out: Path,
    focus: Focus,
    since: timedelta | None,
    alert: AlertBody | None,
    config: Path | str | None,
    home: Path,
    progress: Progress,
) -> Bundle:
    """Write a `.zip`, or under any other name a folder. Nothing is overwritten."""
    _claim(out)
    bundle = read_live(focus, since, alert, config, home, load_pool(home), progress)
    if not any(source.rows for source in bundle.sources):
        reasons = [f"{source.name}: {source.detail}" for source in folded(bundle.sources) if source.detail]
        raise HousecallError(" ".join(["The sources gave nothing to save.", *reasons[:3]]))
    progress(f"Writing {out}")
    packed = pack_bundle(bundle)
    _claim(out)  # another command may have taken the name meanwhile
    try:
        if _is_zip(out):
            write_whole(out, packed, private=True)
        else:
            _unpack(zipfile.ZipFile(io.BytesIO(packed)), out)
    except OSError as error:
        raise HousecallError(f"Cannot write {out}: {error.strerror}.") from error
    return bundle


def _unpack(archive: zipfile.ZipFile, out: Path) -> None:
    """All or nothing: a bundle that lacks a table would be diagnosed as if there had been none."""
    is_new = not out.exists()
    out.mkdir(mode=PRIVATE_FOLDER, exist_ok=True)
    try:
        archive.extractall(out)
    except BaseException:
        for name in archive.namelist():
            (out / name).unlink(missing_ok=True)
        if is_new:
            out.rmdir()
        raise


def _is_zip(out: Path) -> bool:
    return out.suffix.lower() == ".zip"


def _claim(out: Path) -> None:
    """Find out before the sources are put to any work."""
    if out.name.lower().endswith((".tar.gz", ".tgz", ".tar")):
        raise HousecallError(f"{out}: a capture is a .zip or a folder.")
    try:
        if out.exists() and (_is_zip(out) or not out.is_dir() or any(out.iterdir())):
            raise HousecallError(f"{out} is already there. Name a new .zip, or a new or empty folder.")
        tempfile.TemporaryFile(dir=out if out.is_dir() else out.parent).close()
    except OSError as error:
        raise HousecallError(f"Cannot write {out}: {error.strerror}.") from error
