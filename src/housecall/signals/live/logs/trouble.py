"""What a server is asked for when only warnings and errors fit. It errs towards more; analysis sorts them out."""

from housecall.signals.log_lines import PINO_LEVELS, TROUBLE_SPELLINGS

_NUMBERS = tuple(number for number, level in PINO_LEVELS.items() if level not in ("debug", "info"))
LEVELS = (*TROUBLE_SPELLINGS, *_NUMBERS)  # in lower case

PHRASES = (
    *("out of memory", "segmentation fault", "no space left", "connection refused", "timed out", "permission denied"),
    *("timeout after", "timeout calling", "timeout while", "timeout waiting"),
    *("failed to", "unable to", "could not", "cannot", "traceback"),
)
_WORDS = tuple(spelling for spelling in TROUBLE_SPELLINGS if len(spelling) > 1)

# For an index of words, which has no patterns.
WORDS = (*_WORDS, "exception")
SERVER_ERRORS = tuple(map(str, range(500, 512)))
LEVEL_PHRASES = tuple(f"level {number}" for number in _NUMBERS)

# RE2, which both Loki and Polars read. A JSON key such as "error" is on routine lines too, and does not count.
PATTERN = "|".join(
    [
        rf'(?i:(?:^|[^a-z]|\x1b\[[0-9;]*m)(?:{"|".join(_WORDS)})(?:$|[^a-z"]|"[^:]))',
        rf"(?i:{'|'.join(PHRASES)})",
        r'[a-z](?:Error|Exception)(?:$|[^"]|"[^:])',
        r"(?:^|[ \x22])[WEF][0-9]{4} ",
        rf'"(?:[Ll]evel|severity|s)": ?"?(?:[WEFwef]"|(?:{"|".join(_NUMBERS)})\b)',
        r'(?:(?i:status|code)\\?"?[=: ]+\\?"?|HTTP/[0-9.]+\\?" |(?:GET|POST|PUT|PATCH|DELETE) /[^ ]* )5[0-9][0-9]\b',
    ]
)
