from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.config import load_config
from housecall.core.errors import ConfigError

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
