r"""What a credential looks like, as a list of replacements that Python's `re` and Rust's `regex` both run.

Rust has no look-around, so exceptions are made in a step of their own: it plants STOP in harmless text, and no later
step matches across STOP. A pattern scans a bounded way, or cannot scan past its own next start without matching, which
keeps Python's backtracking linear. A backslash is written \x5c, so that `\s` and its kin can be translated.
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
    r"(?:(?i:pass(?:word|wd|phrase|code)\d?|secret|token|credentials?|[_-]salt|[_.-]creds|masterauth|api[_-]?keys"
    r"|(?:\b|[_.-]|db|root|bind|admin|ssh|store|key|require)(?:pass|pwd|pw)"
    rf"|(?:{_KEY_KINDS})[_. -]?key(?:[_-](?:base|data))?|_auth|session[_-]?id|authorization|cookie)"
    r"|[A-Z0-9]_KEY|[a-z]P(?:ass|wd))"
    r"(?:_(?i:old|new|prod|confirm|confirmation|hash|b64|base64|v?\d)|Confirm|Confirmation|Hash)?"
)
_NAME_CLUES = (
    *("pass", "pw", "secret", "token", "credential", "key", "_auth", "authorization", "session", "cookie"),
    *("_salt", "-salt", "creds", "masterauth"),
)

# Matched at the end of a name: `db_password` holds a password, and `password_file` does not.
SECRET_NAME = _NAME + "$"

# Keys that find or order data, and error codes about them. PRIMARY_KEY and HASH_KEY are often credentials.
_DATA_KEYS = (
    "cache|routing|partition|sort|shard|sharding|range|foreign|unique|idempotency|dedup|deduplication|object|blob|row"
    "|lock|leader|group|grouping|label|tag|annotation|topology|binding|queue|message|record|lookup|index|metric|config"
    "|flag|feature|public|dup|duplicate|invalid|missing|such|unknown"
)

_QUOTE = r"""(?:\x5c*["'])"""  # backslashes, for JSON within JSON
_COLOUR = r"(?:(?:\x1b|\x5cu001b)\[[\d;]{0,12}m)"
_ASSIGN = rf"{_QUOTE}?\]?{_COLOUR}?[ \t]*(?:=>|:=|[:=]|%(?:25)?3[Dd]|\x5c+u003[Dd])[ \t]*"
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
_FILE = r"/(?:etc|run|var|mnt|opt|home)/[\w./-]{1,200}|[\w./-]{1,200}\.(?:key|pem)"
_STAND_IN = r"\*+|\$\{[\w.]+\}|\$\(\w+\)|\$[A-Z_]+|<[a-z][a-z _-]*>|<set to [^<>]*>|\d+ bytes|\?"
_HARMLESS = f"(?:(?i:{_STATES})|{_STAND_IN}|{_FILE})"

_TOKEN_SHAPES = {
    ("eyj",): r"eyJ[\w-]{8,}(?:\.[\w-]*){0,4}",  # a JWT, whole or cut short
    ("akia", "asia"): r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): r"(?:gh[pousr]|github_pat)_\w{20,}",
    ("glpat-", "glsa_", "glc_", "dckr_pat_", "pypi-"): r"(?:glpat-|glsa_|glc_|dckr_pat_|pypi-AgE)[\w=-]{16,}",
    ("housecall_",): r"housecall_[0-9a-f]{64}",
    ("xox", "xapp-"): r"(?:xox[abeprs]|xapp)-[\w-]{10,}",
    ("sk-",): r"sk-(?:(?:ant|proj|svcacct|or)-[\w-]{16,}|[A-Za-z0-9]{20,})",
    ("k_live_", "k_test_", "whsec_"): r"(?:[sr]k_(?:live|test)|whsec)_\w{10,}",
    ("aiza", "ya29."): r"(?:AIza|ya29\.)[\w-]{30,}",
    ("npm_", "hf_"): r"(?:npm|hf)_[A-Za-z0-9]{30,}",
    ("hvs.", "hvb."): r"hv[sb]\.[\w-]{20,}",
    ("dop_v1_", "shpat_", "nrak-", "age-secret-key-"): r"(?:dop_v1_|shpat_|NRAK-|AGE-SECRET-KEY-)\w{20,}",
    ("sg.",): r"SG\.[\w-]{20,24}\.[\w-]{30,}",
}

_KEEP_ENDS = "${1}" + HIDDEN + "${2}"
_PLANT_STOP = "${1}" + STOP + "${2}"
_CLOSE = _PLANT_STOP + HIDDEN  # masks the value, and keeps later steps off it
_ARGUMENT = rf"""(?:'[^'\n]+'|"[^"\n]+"|{_BARE})"""
_SLASHES = r"(?:\x5c*/|\x5c+u002[Ff]|&#x2[Ff];){2}"  # as JSON and HTML may escape them
_URL_PART = r"""(?:[^\s":]|:[^\s"/\x5c&])"""  # never runs on into the next URL
_URL_PART_BEFORE_QUERY = r"""(?:[^\s":?]|:[^\s"/?\x5c&])"""
_NOT_A_PORT = r"""\d*(?:[^\s\d"'/?,;)\]\x5c]|\x5c+[^\s"/\x5c])"""
_PERCENT = "%(?:25)?"  # encoded once, or twice
_ENCODED_QUOTE = r"(?:%22|%27|&quot;|&#34;|&#39;|\x5cu0022)"

# The three ways in which a value is introduced: by its key, by a flag, or as the `value` beside a `name`.
_FLAG = rf"(?:--(?:[\w.][\w.-]{{0,39}}?)??| -[a-z]{{0,12}}?){_NAME}(?: +|{_QUOTE}, ?|\r?\n *- +)"
_VALUE = rf"(?:,\s*| +|\r?\n[ +-]*){_QUOTE}?(?i:(?:old|new)(?:_?value)?|value){_ASSIGN}"
_INTRO = f"(?:{_KEY}|{_FLAG}|{_NAME}{_QUOTE}?{_VALUE})"

# In a sentence, most words after "password" are not the password. One is, if it does not read as a word or an amount.
_NO_WORD = (
    r"(?:[A-Za-z][A-Za-z!@#$%_-]{2,40}\d|[A-Za-z]{1,2}\d[\w!@#$%]{4}|\d{1,20}[A-Za-z!@#$%][\w!@#$%]{4}|\d{6}"
    rf"|[A-Za-z]{{2,40}}[!#$%^&*+][A-Za-z])(?:{_INNER}*{_LAST})?"
)
_QUOTED_OR_NO_WORD = rf"""(?:'[^'\n]+'|"[^"\n]+"|{_NO_WORD})"""
# Twelve letters and digits in a row, with some of each.
_RANDOM = "(?:{})".format("|".join(rf"[A-Za-z]{{{run}}}\d[A-Za-z0-9]{{{11 - run}}}" for run in range(1, 12)))

# The name of a setting, as against a word in a sentence. Whatever it is set to is a credential.
_SETTING = rf"(?:[\w.]{_NAME}|PASSWORD|SECRET|TOKEN|API_KEY|api_?[Kk]ey)"
_OWNER = r"(?: (?:for|of|on|in)(?: [!-~]{1,40}){1,2}?)?"
_VERB = r"(?i:(?:re)?set(?:s|ting)?|(?:chang|updat|rotat|replac)(?:e|es|ed|ing)|switched|reverted|modified|edited)"
_ARROW = r"(?: ?(?:--?>|=>|→) ?| \((?:was|previously):? )"
_ANY_VALUE = r"""(?:'[^'\n]{0,200}'|"[^"\n]{0,200}"|[^\s]{1,200}?)"""


def _named(pattern: str, template: str = "${1}" + HIDDEN) -> Step:
    """A step about a value that follows a credential's name."""
    return Step(_NAME_CLUES, pattern, template, gate=rf"""{_NAME}(?:[\s"'\x5c\]:=>,\x1b&]|%[23])""")


def _told(lead: str, value: str, gate: str, then: str = "") -> tuple[Step, Step]:
    """Mask a value between `lead` and `then`, unless it is harmless. The patterns are large, so `gate` is narrow."""
    return (
        Step(_NAME_CLUES, f"({lead})({_QUOTE}?{_HARMLESS}{_QUOTE}?{then or _END})", _PLANT_STOP, gate),
        Step(_NAME_CLUES, f"({lead}){value}({then})", _KEEP_ENDS, gate),
    )


def _changed(name: str) -> str:
    """Up to the `to` or `from` in "changed NAME to" and "NAME was changed from"."""
    return (
        rf"(?:\b{_VERB}(?: [!-~]{{1,40}}){{0,3}}? [\x22'`]?[\w.-]{{0,60}}?{name}[\x22'`]?{_OWNER}:?"
        rf"|{name}[\x22'`]?{_OWNER}:? (?:(?:was|is|has been|got) )?{_VERB}) "
    )


def _option(programs: str, flag: str) -> Step:
    """An option that takes a password, on a command line or in a printed list. A space in `flag` parts arguments."""
    gap = rf"(?: {{1,8}}|{_QUOTE}, ?{_QUOTE})"
    lead = rf"\b(?:{programs})\w{{0,8}}(?:{gap}[^\n|;]{{0,200}}?)?{gap}{flag.replace(' ', gap)}"
    return Step(tuple(programs.split("|")), f"({lead}){_ARGUMENT}")


_HAS_KEY = r"[_.-](?i:key)|Key"
_NAME_END = r"(?i:pass|pw|secret|token|cred|key|auth|session|cookie|salt)[!-~]{0,24}"  # far cheaper than _NAME
_HAS_TO = rf"{_NAME_END}(?: [^ ]+){{0,8}} to:? "
_HAS_SECOND = r"->|=>|→| \((?:was|previously)|(?i:new(?:_?value)?)[\x22'\x5c ]{0,4}[:=]|\n\+ +value"
_HAS_IS = rf"{_NAME_END}(?: [^ ]+){{0,3}} (?:is|was):? |_(?:PASS|PASSWORD|SECRET|TOKEN|KEY)[ \t]|(?i:password) "
_FROM = f"{_changed(f'(?:{_SETTING}|(?i:password))')}from "
_FROM_ANY = f"(?:{_changed(_NAME)}|{_SETTING}:? )from "

# These run on a bare name too, to tell whether it is a credential's.
NAME_STEPS = (
    # PagerDuty's routing key is a credential. STOP breaks up the word that would excuse it.
    Step(("pagerduty",), r"((?i:pagerduty[_.-]?r))((?i:outing))", _PLANT_STOP),
    Step(
        ("key",),
        rf"((?:\b|_)(?i:{_DATA_KEYS})|[a-z](?:{_DATA_KEYS.title()}))((?i:[_.-]?key))",
        _PLANT_STOP,
        _HAS_KEY,
    ),
)

_CHANGES = (
    # A Secret's name, or an encoding, where a sentence could have a password.
    Step(
        ("secret", "credential"),
        r"(\b(?:[Ss]ecret|[Cc]redentials?))"
        rf"((?: \w{{1,9}}){{0,2}} (?:is|was|to|from) [\x22']?[a-z][a-z0-9]{{0,30}}(?:-[a-z0-9]{{1,30}}){{1,8}}{_END})",
        _PLANT_STOP,
    ),
    Step(
        _NAME_CLUES,
        rf"({_NAME} (?:is |was )?)((?i:base64|(?:scram-)?sha-?\d+|md5|utf-?8|oauth2)\b)",
        _PLANT_STOP,
        _HAS_IS,
    ),
    # The new value goes first, while the old one can still be told from the words around it.
    *_told(f"{_FROM}{_ANY_VALUE} to ", _ARGUMENT, _HAS_TO),
    *_told(_FROM, _ARGUMENT, _HAS_TO, then=" to "),
    *_told(f"{_FROM_ANY}{_ANY_VALUE} to ", _QUOTED_OR_NO_WORD, _HAS_TO),
    *_told(_FROM_ANY, _QUOTED_OR_NO_WORD, _HAS_TO, then=" to "),
    *_told(f"{_changed(_SETTING)}to:? ", _ARGUMENT, _HAS_TO),
    *_told(f"{_changed(_NAME)}to:? ", _QUOTED_OR_NO_WORD, _HAS_TO),
    *_told(f"(?:{_INTRO}|{_SETTING}:? (?:{_VERB}:? )?){_ANY_VALUE}(?:{_ARROW}|{_VALUE})", _ARGUMENT, _HAS_SECOND),
    *_told(f"{_SETTING}:? (?:{_VERB}:? )?", _ARGUMENT, _HAS_SECOND, then=_ARROW),
    *_told(f"{_NAME}{_OWNER} (?:is|was)(?: now)?:? ", _QUOTED_OR_NO_WORD, _HAS_IS),
    *_told(r"(?:\b(?i:password) \x22?|[A-Z]_(?:PASS|PASSWORD|SECRET|TOKEN|KEY)[ \t]+)", _NO_WORD, _HAS_IS),
    # In "DB_PASSWORD: changed to ...", the word after the colon is not the value.
    _named(rf"({_NAME}: )((?:{_VERB}:?|from) )", _PLANT_STOP),
)

_COMMANDS = (
    Step(("mongo",), r"(\bmongo[^\n|;]{0,200}? -p)( \d{2,5}\b)", _PLANT_STOP),  # a port
    _option("mysql|mariadb", "-p"),
    _option("redis-cli|valkey-cli", "-a "),
    _option("sshpass|cqlsh", "-p ?"),
    _option("mongo", "-p "),
    _option("sqlcmd|ipmitool|mosquitto_", "-P ?"),
    _option("ldap", "-w "),
    _option("curl|etcdctl", r"(?:-u ?|--(?:proxy-)?user(?: |=))[\x22']?[\w.@-]*:"),
    _option("smbclient", r"-U ?[\w.@/-]+%"),
    _option("rabbitmqctl", r"(?:add_user|change_password|authenticate_user) [\w.@-]+ "),
    _option("htpasswd", r"-[a-zA-Z]{0,4}b[a-zA-Z]{0,4} (?:[\w-]*[./][\w./-]* )?[\w@-]+ "),
    Step(
        ("sqlplus", "sqlldr", "expdp", "impdp", "rman target"),
        r"(\b(?:sqlplus|sqlldr|expdp|impdp|rman target)(?:[\x22', ]{1,4}-\w{1,9}){0,4}"
        r"[\x22', ]{1,4}(?:userid=)?[\w$#]+/)"
        r"(?:\x22[^\x22\n]+\x22|[^\s@\x22']+)",
    ),
    Step(
        (" login",),
        rf"(\b(?:docker|podman|registry|skopeo|az|oc|cf) login (?:[^\n|;]{{0,200}}? )?-p +){_ARGUMENT}",
    ),
    Step(
        ("-stdin", "sudo -s", "chpasswd"),
        rf"(\becho (?:-n )?){_ANY_VALUE}( ?\| ?(?:sudo -S|chpasswd|[^\n|;]{{0,200}}--password-stdin))",
        _KEEP_ENDS,
    ),
    Step(("requirepass", "masterauth"), rf"(\b(?:requirepass|masterauth) +){_ARGUMENT}"),
    Step(("auth ", '"auth'), rf"(\bAUTH\x22? \x22?(?:[a-z]{{1,30}}\x22? \x22?)?){_NO_WORD}"),  # Redis
    Step(("auth=(", "basicauth("), r"""((?:auth=|BasicAuth)\(["'][^"'\n]{1,64}["'], ?["'])[^"'\n]+"""),
    Step(
        ("identified", "password"),
        r"((?i:\bidentified (?:with \w+ )?by |\bpassword |password\()')[^'\n]+(')",
        _KEEP_ENDS,
    ),
    Step(("identified by",), rf"(\bIDENTIFIED BY )(?:\x22[^\x22\n]+\x22|{_NO_WORD})"),
)

STEPS = (
    Step(
        ("private key",),
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)(?:[\w\s+/=:,\x5c" + HIDDEN + r"]|-\w)*[\w=]"
        r"(?:\s|\x5c+[rn])*",
    ),
    # user:password@ in a URL. People leave @ and / unescaped in passwords, so it runs to the last @ before the query.
    Step(
        ("@",),
        rf"""(:{_SLASHES}[^\s:/"'\[]*:)"""
        rf"""(?:\d+|{_NOT_A_PORT}(?:{_URL_PART_BEFORE_QUERY}*[^\s"/?]|{_URL_PART}*?))@""",
        "${1}" + HIDDEN + "@",
    ),
    Step(("@",), rf"(:{_SLASHES})[A-Za-z0-9_]{{20,}}@", "${1}" + HIDDEN + "@"),  # a token in place of the user
    # With no scheme, only a port tells it from an e-mail address or an image's digest.
    Step(
        ("@",),
        r"""((?:^|[\s"'=(])[\w.-]{1,64}:)[\w!#$%^&*+.~-]{1,128}(@[\w.-]{1,200}:\d{2,5}\b)""",
        _KEEP_ENDS,
        gate=r"@[\w.-]+:\d{2,5}\b",
    ),
    # A URL inside another's query.
    Step(
        ("%40", "%2540"),
        rf"({_PERCENT}3[Aa](?:/|{_PERCENT}2[Ff]){{2}}[\w.~+-]*(?:%(?:25){{0,2}}40[\w.-]+)?{_PERCENT}3[Aa])"
        rf"(?:\d+|(?:[^\s\d&\x22'/]|\d+[A-Za-z_.~!*+-]|\d+{_PERCENT}(?:2[1-46-9A-E]|3[A-E]|40))[\w%.~!*+/()-]{{0,200}})"
        rf"({_PERCENT}40)",
        _KEEP_ENDS,
    ),
    Step(
        ("%40", "%2540"),
        rf"({_PERCENT}2[Ff]{_PERCENT}2[Ff])[A-Za-z0-9_]{{20,}}({_PERCENT}40)",
        _KEEP_ENDS,
    ),
    Step(("@tcp(", "@unix("), r"""(\b[\w.-]{1,64}:)[^\s":]{1,128}(@(?:tcp|unix)\()""", _KEEP_ENDS),
    Step(("jdbc:oracle",), r"(jdbc:oracle:\w+:\w+/)[^\s@]{1,128}(@)", _KEEP_ENDS),
    Step(
        ("hooks",),
        r"(hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/)[\w/-]+",
    ),
    Step(("/bot",), r"(api\.telegram\.org/bot)\d+:[\w-]+"),
    *NAME_STEPS,
    *_CHANGES,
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
    Step(("</name>",), rf"({_NAME}</name>\s*<value>)[^<\n]+"),
    _named(
        rf"({_NAME}{_ENCODED_QUOTE}?(?:[:=]|%3[AaDd])(?: |\+|%20)?{_ENCODED_QUOTE})[^\n]{{1,200}}?({_ENCODED_QUOTE})",
        _KEEP_ENDS,
    ),
    _named(rf"({_NAME}[:=][{{\[])[^\s{{}}\[\]=:\x22']+([}}\]])", _KEEP_ENDS),
    _named(rf"({_NAME})({_ASSIGN}b['\x22]{HIDDEN})", _PLANT_STOP),
    # A bare value ends where the next `name=` starts.
    _named(r"([^:=])([&,;][A-Za-z_][\w. -]{0,40}=)", _PLANT_STOP),
    _named(rf"({_INTRO}){_BARE}"),
    # Any other key, if its value looks random: `stripeKey` may be a credential, and `orderKey` is not.
    Step(
        ("key",),
        rf"((?:[a-z0-9][_.-]key|[a-z0-9-]Key){_ASSIGN}{_QUOTE}?)[\w-]{{0,30}}?{_RANDOM}[\w+/=-]*",
        gate=_HAS_KEY,
    ),
    Step(("sig=", "signature=", "key="), rf"((?:[?&](?i:sig|key)|(?i:[?&;-]signature))=)[^\s&\x22'{STOP}]+"),
    Step(('"auth',), rf"(\x22auth{_ASSIGN}{_QUOTE})[A-Za-z0-9+/]{{12,}}=*"),  # a registry login
    *_COMMANDS,
    *(Step(clues, rf"\b{shape}", HIDDEN) for clues, shape in _TOKEN_SHAPES.items()),
)

# Polars finds up to a hundred of these with a faster automaton than it builds for more.
CLUES = tuple(sorted({clue for step in STEPS for clue in step.clues}))
