r"""What a credential looks like, as a list of replacements that Python's `re` and Rust's `regex` both run.

Rust has no look-around, so exceptions are made in a step of their own: it plants STOP in harmless text, and no later
step matches across STOP. Every pattern starts at a literal and cannot scan past its own next start without matching,
which keeps Python's backtracking linear. A backslash is written \x5c, so that `\s` and its kin can be translated.
"""

import re
from dataclasses import dataclass
from functools import cached_property

# Unicode noncharacters, which real text does not hold.
STOP = "\ufdd0"
HIDDEN = "\ufdd1"  # the mask while the steps run: as one character, it cannot be half matched

_ASCII_IN_RUST = {r"\b": r"(?-u:\b)", r"\s": "[[:space:]]", r"\w": "[[:word:]]", r"\d": "[0-9]"}


@dataclass(frozen=True)
class Step:
    clues: tuple[str, ...]  # lower-case literals, of which any match holds one; the step is skipped without them
    pattern: str
    template: str = "${1}" + HIDDEN
    gate: str = ""  # a second test, shared by steps whose clues are common words

    @cached_property
    def python_template(self) -> str:
        return re.sub(r"\$\{(\d)\}", r"\\g<\1>", self.template)


def for_rust(pattern: str) -> str:
    """Python runs the patterns in ASCII mode, which Rust must be told class by class."""
    return re.sub(r"\\[bswd]", lambda found: _ASCII_IN_RUST[found[0]], pattern)


_KEY_KINDS = "api|access|secret|private|signing|encryption|account|master|license|auth|app|session|subscription|client"
_NAME = (
    r"(?i:pass(?:word|wd|phrase|code)\d?|secret|token|credentials?|(?:\b|[_.-]|db)(?:pass|pwd|pw)"
    rf"|(?:{_KEY_KINDS})[_. -]?key(?:[_-](?:base|data))?|_auth|session[_-]?id|authorization|cookie)"
)
_NAME_CLUES = ("pass", "pw", "secret", "token", "credential", "key", "_auth", "authorization", "session", "cookie")

# Matched at the end of a name: `db_password` holds a password, and `password_file` does not.
SECRET_NAME = _NAME + "$"

_QUOTE = r"""(?:\x5c*["'])"""  # backslashes, for JSON within JSON
_ASSIGN = rf"{_QUOTE}?\]?[ \t]*(?:=>|:=|[:=]|%3[Dd])[ \t]*"
_KEY = _NAME + _ASSIGN
_END = rf"""(?:[\s,;)\]}}"'\x5c{STOP}]|[.:](?:\s|$)|$)"""

# Punctuation that closes the text around a value is left out of it. A quote is part of it only between letters.
_INNER = rf"""[^\s"'{STOP}]"""
_LAST = rf"""[^\s"',;)\]}}\x5c{STOP}]"""
_BARE = rf"""(?:[^\s"'=>{{\[{STOP}](?:{_INNER}|["']\w)*(?:{_LAST}|["']\w)|[^\s"'=>{{\[,;)\]}}\x5c{STOP}])"""

# Values that describe a credential without being one.
_STATES = (
    "yes|no|true|false|null|nil|none|undefined|empty|unset|set|missing|required|expired|invalid|revoked|denied|failed"
    "|incorrect|wrong|unknown|unauthorized|forbidden|ok|valid|not|eof|error|timeout|enabled|disabled|redacted"
)
_STAND_IN = r"\*+|\$\{[\w.]+\}|\$\(\w+\)|\$[A-Z_]+|<[a-z][a-z _-]*>|<set to [^<>]*>|\d+ bytes|\?"
_HARMLESS = f"(?:(?i:{_STATES})|{_STAND_IN})"

_TOKEN_SHAPES = {
    ("eyj",): r"eyJ[\w-]{8,}(?:\.[\w-]*){0,4}",  # a JWT, whole or cut short
    ("akia", "asia"): r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): r"(?:gh[pousr]|github_pat)_\w{20,}",
    ("glpat-", "glsa_", "glc_", "dckr_pat_", "pypi-"): r"(?:glpat-|glsa_|glc_|dckr_pat_|pypi-AgE)[\w=-]{16,}",
    ("xox", "xapp-"): r"(?:xox[abeprs]|xapp)-[\w-]{10,}",
    ("sk-",): r"sk-(?:(?:ant|proj|svcacct|or)-[\w-]{16,}|[A-Za-z0-9]{20,})",
    ("k_live_", "k_test_", "whsec_"): r"(?:[sr]k_(?:live|test)|whsec)_\w{10,}",
    ("aiza", "ya29."): r"(?:AIza|ya29\.)[\w-]{30,}",
    ("npm_", "hf_"): r"(?:npm|hf)_[A-Za-z0-9]{30,}",
    ("hvs.", "hvb."): r"hv[sb]\.[\w-]{20,}",
    ("sg.",): r"SG\.[\w-]{20,24}\.[\w-]{30,}",
}

_KEEP_ENDS = "${1}" + HIDDEN + "${2}"
_PLANT_STOP = "${1}" + STOP + "${2}"
_CLOSE = _PLANT_STOP + HIDDEN  # masks the value, and keeps later steps off it
_ARGUMENT = rf"""(?:'[^'\n]+'|"[^"\n]+"|{_BARE})"""
_URL_PART = r"""(?:[^\s":]|:[^\s"/])"""  # never runs on into the next URL
_URL_PART_BEFORE_QUERY = r"""(?:[^\s":?]|:[^\s"/?])"""
_NOT_A_PORT = r"""\d*[^\s\d"'/?,;)\]]"""

# The three ways in which a value is introduced: by its key, by a flag, or as an entry of a container's environment.
_FLAG = rf"--[\w.-]{{0,40}}?{_NAME}(?: +|\x22, ?)"
_VARIABLE = rf"{_NAME}{_QUOTE}?(?:,\s*|\r?\n *){_QUOTE}?value{_ASSIGN}"
_INTRO = f"(?:{_KEY}|{_FLAG}|{_VARIABLE})"


def _named(pattern: str, template: str = "${1}" + HIDDEN) -> Step:
    """A step about a value that follows a credential's name."""
    return Step(_NAME_CLUES, pattern, template, gate=rf"""{_NAME}(?:[\s"'\x5c\]:=>,]|%3)""")


STEPS = (
    Step(
        ("private key",),
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)(?:[\w\s+/=:,\x5c" + HIDDEN + r"]|-\w)*[\w=]"
        r"(?:\s|\x5c+[rn])*",
    ),
    # user:password@ in a URL. People leave @ and / unescaped in passwords, so it runs to the last @ before the query.
    Step(
        ("@",),
        rf"""(://[^\s:/"'\[]*:)(?:\d+|{_NOT_A_PORT}(?:{_URL_PART_BEFORE_QUERY}*[^\s"/?]|{_URL_PART}*?))@""",
        "${1}" + HIDDEN + "@",
    ),
    Step(("@",), r"(://)[A-Za-z0-9_]{20,}@", "${1}" + HIDDEN + "@"),  # a token in place of the user
    Step(("@tcp(", "@unix("), r"""(\b[\w.-]{1,64}:)[^\s":]{1,128}(@(?:tcp|unix)\()""", _KEEP_ENDS),
    Step(("jdbc:oracle",), r"(jdbc:oracle:\w+:\w+/)[^\s@]{1,128}(@)", _KEEP_ENDS),
    Step(
        ("hooks",),
        r"(hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/)[\w/-]+",
    ),
    Step(("/bot",), r"(api\.telegram\.org/bot)\d+:[\w-]+"),
    # Harmless text that would otherwise read as name and value.
    _named(rf"({_INTRO})({_HARMLESS}{_END}|\x5c+[nr])", _PLANT_STOP),
    _named(rf"({_INTRO}{_QUOTE})({_HARMLESS}{_QUOTE})", _PLANT_STOP),
    _named(rf"({_FLAG})(-|(?:is|flag|option|must|and|or) )", _PLANT_STOP),
    Step(("pwd",), r"(\b(?:OLD)?PWD=)(/)", _PLANT_STOP),
    Step(("secret", "token"), rf"([a-z-](?:secret|token)|://(?:secret|token))(:\d{{2,5}}(?:/|{_END}))", _PLANT_STOP),
    # A chain of errors: "cannot refresh token: connection refused".
    Step(
        ("secret", "token", "credential", "authorization", "cookie"),
        r"((?:[\s/-](?:[Ss]ecret|[Tt]oken|[Cc]redentials?)|\s(?:authorization|cookie))\x22?)"
        r"(: (?:[a-z]{1,14}|[AC-Z][a-z]{1,13}|[45]\d\d):? (?:[A-Za-z]{1,14}(?:[\s:.,]|$)|[\x22/]))",
        _PLANT_STOP,
    ),
    # Headers keep their scheme, which tells how the caller tried to sign in.
    Step(
        ("authorization",),
        rf"((?i:authorization){_ASSIGN}\[?{_QUOTE}?(?i:digest|aws4-hmac-sha256|oauth) )[^\r\n]+",
    ),
    Step(
        ("authorization",),
        rf"((?i:authorization){STOP}?{_ASSIGN}\[?{_QUOTE}?)"
        rf"((?i:bearer|basic|token|apikey|negotiate|ntlm|splunk|digest|aws4-hmac-sha256|oauth) +){_BARE}",
        _CLOSE,
    ),
    Step(("cookie",), rf"((?i:cookie){_ASSIGN}\[?)[\w.-]+=[^\s;\x22']*(?:; ?[\w.-]+(?:=[^\s;\x22']*)?)*"),
    Step(("bearer",), r"(\b(?i:bearer) +)(?:[\w.~+/-]{20,}|[\w.~+/-]{0,19}\d[\w.~+/-]{3,}|[\w.~+/-]{5,19}\d+)=*"),
    Step(
        ("basic ",), r"(\bBasic +)(?:[A-Za-z0-9+/]{6,}={1,2}|[A-Za-z0-9+/]{0,9}[a-z0-9][A-Z][A-Z0-9][A-Za-z0-9+/]{8,})"
    ),
    # Quoted values may hold anything. One that was cut short is masked to the end of its line.
    _named(rf'({_INTRO}(?:\[|b)?")(?:[^"\x5c\n{STOP}]|\x5c.)(?:[^"\x5c\n]|\x5c.)*'),
    _named(rf"({_INTRO}(?:\[|b)?')(?:[^'\x5c\n{STOP}]|\x5c.)(?:[^'\x5c\n]|\x5c.)*"),
    _named(rf'({_INTRO}\[?\x5c+")(?:[^"\x5c\n{STOP}]|\x5c+[^"\x5c\n])(?:\x5c*[^"\x5c\n])*'),
    _named(rf"({_NAME})(: *[|>][+-]?\r?\n +)[^\n]+(?:\n +[\w+/=]{{16,}})*", _CLOSE),  # a YAML block
    _named(rf"(<[\w:.-]{{0,40}}?{_NAME}>)[^<\n]+(</)", _KEEP_ENDS),
    _named(rf"({_NAME}[:=][{{\[])[^\s{{}}\[\]=:\x22']+([}}\]])", _KEEP_ENDS),
    _named(rf"({_NAME})({_ASSIGN}b['\x22]{HIDDEN})", _PLANT_STOP),
    # A bare value ends where the next `name=` starts.
    _named(r"([^:=])([&,;][A-Za-z_][\w. -]{0,40}=)", _PLANT_STOP),
    _named(rf"({_INTRO}){_BARE}"),
    Step(("sig=", "signature=", "key="), rf"((?:[?&](?i:sig|key)|(?i:[?&;-]signature))=)[^\s&\x22'{STOP}]+"),
    Step(('"auth',), rf"(\x22auth{_ASSIGN}{_QUOTE})[A-Za-z0-9+/]{{12,}}=*"),  # a registry login
    # Commands and statements that take a password by position.
    Step(("mysql", "mariadb"), rf"(\b(?:mysql|mariadb)\w{{0,8}} (?:[^\n|;]{{0,200}}? )?-p){_ARGUMENT}"),
    Step(("redis-cli",), rf"(\bredis-cli (?:[^\n|;]{{0,200}}? )?-a +){_ARGUMENT}"),
    Step(("sshpass", " login"), rf"(\b(?:sshpass|(?:docker|podman) login) (?:[^\n|;]{{0,200}}? )?-p +){_ARGUMENT}"),
    Step(("curl",), rf"(\bcurl (?:[^\n|;]{{0,200}}? )?(?:-u *|--user[ =])[\x22']?[\w.@-]*:){_BARE}"),
    Step(("requirepass", "masterauth"), rf"(\b(?:requirepass|masterauth) +){_ARGUMENT}"),
    Step(
        ("identified", "password"), r"((?i:\bidentified (?:with \w+ )?by|\bpassword(?: is)?) ')[^'\n]+(')", _KEEP_ENDS
    ),
    # In a sentence, only a word with a digit in it is taken for the password.
    Step(("password",), rf"(\b(?i:password (?:is |was )?)\x22?)[A-Za-z][A-Za-z!@#$%_-]{{2,40}}\d(?:{_INNER}*{_LAST})?"),
    *(Step(clues, rf"\b{shape}", HIDDEN) for clues, shape in _TOKEN_SHAPES.items()),
)

CLUES = tuple(sorted({clue for step in STEPS for clue in step.clues}))
