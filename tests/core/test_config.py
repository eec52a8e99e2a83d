from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.config import Secret, Settings, load_config
from housecall.core.errors import ConfigError, SourceError
from housecall.core.redaction import redact
from housecall.core.serving import ServerSettings
from housecall.core.slips import slips_in

TEXT = "lookback: 2h\nsources:\n  metrics: {type: prometheus, headers: {X-Scope-OrgID: 007}}  # café\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "housecall.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(tmp_path / "housecall.yaml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_means_the_same_however_it_was_saved(load, encoding, ending):
    config = load(TEXT.replace("\n", ending).encode(encoding))
    assert config.lookback == timedelta(hours=2)
    assert config.sources["metrics"]["headers"] == {"X-Scope-OrgID": "007"}


def test_sources_can_share_settings_through_an_anchor(load):
    sources = load("sources:\n  a: &a {type: loki, timeout: 5s}\n  b: {<<: *a, type: tempo, retries: }\n").sources
    assert sources["b"] == {"type": "tempo", "timeout": "5s"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("version: 2", "newer Housecall"),
        ("source: {}", "source: Extra inputs"),
        ("lookback: soon", "write a duration"),
        ("- a", "keys and values"),
        ("sources:\n  logs: {type: loki}\n  logs: {type: opensearch}", "line 3: .* logs is given twice"),
        ("sources:\n  a: {bearer_token: hunter2secret: x}", "line 2: not valid YAML"),
        (b"# caf\xe9", "not UTF-8"),
        (b"#" * 1_000_001, "larger than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named_without_quoting_a_credential(load, text, complaint):
    with pytest.raises(ConfigError, match=complaint) as caught:
        load(text)
    assert "hunter2" not in str(caught.value)


def section(tmp_path, name, shape, text):
    (tmp_path / "housecall.yaml").write_text(f"{name}: {text}")
    return Settings.load(None, tmp_path).section(name, shape)


def test_a_blank_is_as_good_as_left_out_also_beside_an_anchor(load):
    config = load("lookback: null\nsources: {a: &a {url: , tenant: t}, b: {<<: *a, tenant: }}\npolicy: {deny: null}")
    assert (config.lookback, config.policy) == (timedelta(hours=1), {})
    assert config.sources == {"a": {"tenant": "t"}, "b": {"tenant": "t"}}


def test_null_and_a_pasted_password_keep_their_meaning_with_a_warning(home):
    text = "sources:\n  a:\n    tenant: null\n    password: \u201chunter2\u201d\n    type: \u201cloki\u201d\n"
    (home / "housecall.yaml").write_text(text, encoding="utf-8")
    settings = Settings.load(None, home)
    assert settings.config.sources == {"a": {"tenant": "null", "password": "\u201chunter2\u201d", "type": "loki"}}
    tenant, password = map(redact, slips_in(settings))
    assert tenant.startswith("housecall.yaml, line 3: sources.a.tenant is read as the text null")
    assert password.startswith("housecall.yaml, line 4: sources.a.password has curly quotes")


def test_an_indent_of_no_break_spaces_costs_only_its_own_section(tmp_path):
    (tmp_path / "housecall.yaml").write_text("server:\n  \xa0\xa0url: x\nlookback: 2h\n", encoding="utf-8")
    settings = Settings.load(None, tmp_path)
    assert settings.config.lookback == timedelta(hours=2)
    with pytest.raises(ConfigError, match=r"url \(it has a no-break space"):
        settings.section("server", ServerSettings)


def test_the_bound_of_a_duration_is_given_as_it_would_be_written(load):
    with pytest.raises(ConfigError, match=r"lookback: .* equal to (1d|1 day)\."):
        load("lookback: 2d")


def test_a_template_that_was_not_filled_in_is_not_an_empty_section(load):
    with pytest.raises(ConfigError, match="line 2: a template's"):
        load("lookback: 2h\ndatabase: {{ database }}\n")


def test_a_complaint_about_a_secret_survives_redaction(tmp_path):
    with pytest.raises(ConfigError) as caught:
        section(tmp_path, "server", ServerSettings, "{password: x}")
    assert "password (Extra inputs" in redact(str(caught.value))


def test_a_credential_is_never_cut_short(tmp_path):
    (tmp_path / "token").write_bytes(b"a" * 1_000_001)
    with pytest.raises(SourceError, match="larger than"):
        Secret(file=tmp_path / "token").reveal()


PIECES = [
    "sources:",
    "lookback: ",
    "\n",
    "  ",
    "a: ",
    "{",
    "}",
    "[",
    "]",
    "&a ",
    "*a",
    "<<: ",
    "? ",
    "1e999",
    "9" * 30,
    "!x ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_any_text_is_read_or_refused_in_words(load, text):
    try:
        assert load(text).version == 1
    except ConfigError as error:
        assert "housecall.yaml" in str(error)  # noqa: PT017 - either outcome is right
