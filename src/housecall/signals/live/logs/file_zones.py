"""Notice a file that is read in the wrong time zone. Its lines would be evidence of another hour."""

from dataclasses import replace

from housecall.signals.live.logs.file_blocks import last_text
from housecall.signals.live.logs.file_lines import Dialect, times_in
from housecall.signals.live.logs.file_names import LogFile

# Seconds between a file's last line and the time at which it was written.
WIDEST = 27 * 3600  # no two zones are further apart
NARROWEST = 20 * 60  # less is a clock that is off
ZONE_STEP = 30 * 60
# A copy is written any time after its last line. So that gap is a zone's only if it is one to within seconds.
EARLY, LATE = 5, 15


def wrong_zone(file: LogFile, dialect: Dialect) -> str:
    """Why the file's times seem not to be in the dialect's zone, if so. Raises SourceError."""
    if file.namespace is not None:  # a container runtime writes offsets
        return ""
    times = times_in(text := last_text(file), dialect)
    if times.is_empty():
        return ""
    ahead = (times[-1] - file.status.st_mtime_ns) / 1e9
    if not NARROWEST <= abs(ahead) <= WIDEST or (ahead < 0 and (EARLY - ahead) % ZONE_STEP > EARLY + LATE):
        return ""
    elsewhere = replace(dialect, zone="Asia/Tokyo" if dialect.zone == "UTC" else "UTC")
    if times_in(text, elsewhere).tail(1).equals(times.tail(1)):  # it has an offset
        return ""
    hours = round(abs(ahead) / 900) / 4
    return (
        f"the last line of {file.path} is dated {hours:g} h {'after' if ahead > 0 else 'before'} the file was written. "
        f"Times with no offset are taken as {dialect.zone}: check `timezone`"
    )
