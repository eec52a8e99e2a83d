import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.errors import HousecallError
from housecall.memory import reading
from housecall.memory.rows import MOST_CHARACTERS, MOST_STEPS, trajectory_of
from tests.memory.runs import row


def steps_of(*messages):
    run = trajectory_of({"task": "t", "producer": "p", "success": True, "messages": messages})
    return [(each.observation, each.action) for each in run.steps]


def call(id, name, arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def read(content):
    return list(reading.read_rows(io.BufferedReader(io.BytesIO(content)), "runs.jsonl"))


def test_a_chat_becomes_steps_with_each_call_followed_by_its_own_result():
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}

    assert steps_of(
        {"role": "system", "content": "You are careful."},
        {"role": "user", "content": [{"type": "text", "text": "Why is cart down?"}, picture]},
        {
            "role": "assistant",
            "content": "Looking.",
            "tool_calls": [call("1", "pods", "{}"), call("2", "logs", '{"n":5}')],
        },
        {"role": "tool", "tool_call_id": "2", "content": "OOMKilled"},
        {"role": "tool", "tool_call_id": "1", "content": [{"type": "text", "text": "cart 0/1"}]},
        {"role": "assistant", "content": None, "tool_calls": [call("1", "patch", "{broken")]},
        {"role": "tool", "tool_call_id": "1", "content": [{"type": "file", "name": "cart.yaml"}]},
        {"role": "Assistant ", "content": "Raised the limit.", "tool_calls": None},
    ) == [
        ("Why is cart down?\n[image]", "Looking.\npods({})"),
        ("cart 0/1", 'logs({"n": 5})'),
        ("OOMKilled", "patch({broken)"),
        ('{"type": "file", "name": "cart.yaml"}', "Raised the limit."),
    ]


@pytest.mark.parametrize(
    "exchange",
    [
        [
            {"role": "assistant", "function_call": {"name": "ls", "arguments": "{}"}},
            {"role": "function", "content": "a"},
        ],
        [
            {"type": "reasoning", "summary": []},
            {"type": "function_call", "call_id": "c", "name": "ls", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c", "output": "a"},
        ],
        [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "ls", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "a"}]},
        ],
    ],
)
def test_other_dialects_of_tool_calls_give_the_same_steps(exchange):
    chat = [{"role": "user", "content": "go"}, *exchange, {"role": "assistant", "content": "done"}]

    assert steps_of(*chat) == [("go", "ls({})"), ("a", "done")]


def test_secrets_in_a_calls_arguments_are_masked_through_the_escapes():
    secret = "hunter2" + "xQ9zLm"
    arguments = {"password": secret, "body": json.dumps({"api_key": secret}), "script": f"cd /\nTOKEN={secret}\nrun"}

    ((_, action),) = steps_of({"role": "assistant", "tool_calls": [call("1", "post", json.dumps(arguments))]})

    assert secret not in action
    assert action.count("[REDACTED]") == 3


def test_a_long_text_keeps_both_ends_and_no_part_of_a_key_that_the_cut_would_split():
    key = "-----BEGIN " + "PRIVATE KEY-----\n" + ("Qk9EWQ" * 10 + "\n") * 40 + "-----END PRIVATE KEY-----"
    text = "first " + "x " * 50_000 + key + " y" * 7_500 + " last"

    seen = trajectory_of(row(steps=[(text, "a")])).steps[0].observation

    assert len(seen) <= MOST_CHARACTERS
    assert (seen[:5], seen[-4:], "characters cut" in seen, "Qk9EWQ" in seen) == ("first", "last", True, False)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"task": " "}, "task:"),
        ({"success": "false"}, "success:"),
        ({"success": None}, "success:"),
        ({"producer": ""}, "producer:"),
        ({"id": ["a"]}, "id:"),
        ({"id": "a" * 201}, "id: it is longer"),
        ({"steps": []}, "steps or messages"),
        ({"steps": [{"action": "a"}, {"observation": "b"}]}, "steps.1:"),
        ({"steps": [{"action": "a"}] * (MOST_STEPS + 1)}, "at most 10,000"),
        ({"steps": None, "messages": [{"role": "robot"}]}, "messages.0.role"),
        ({"steps": None, "messages": [{"role": "user", "content": "hello"}]}, "does nothing"),
        ({"steps": None, "messages": [{"role": "assistant", "tool_calls": [{}]}]}, "messages.0: a tool call"),
    ],
)
def test_a_malformed_row_names_its_field(change, said):
    with pytest.raises(HousecallError, match=said):
        trajectory_of(row() | change)


WORDS = st.sampled_from(
    "role content type tool_calls function name arguments id action observation text assistant tool tool_use".split()  # noqa: SIM905
)
JSON = st.recursive(
    st.none() | st.integers() | WORDS | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=6,
)
MESSAGE = st.fixed_dictionaries(
    {"role": st.sampled_from(["assistant", "tool"])}, optional=dict.fromkeys(["content", "tool_calls", "action"], JSON)
)


@given(st.sampled_from(["steps", "messages"]), st.lists(MESSAGE | JSON, max_size=3))
def test_any_json_is_refused_in_words_or_becomes_a_run_that_reads_back_the_same(field, value):
    try:
        run = trajectory_of({"task": "t", "producer": "p", "success": True, field: value})
    except HousecallError:
        return
    assert trajectory_of(json.loads(run.model_dump_json())) == run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    assert read(newline.join(['{"a": "größe"}', "", ' {"a": 2} ']).encode(encoding)) == [
        (1, {"a": "größe"}),
        (3, {"a": 2}),
    ]


def test_an_unreadable_line_costs_only_itself(monkeypatch):
    monkeypatch.setattr(reading, "LONGEST_LINE", 100_000)

    rows = read(b"\n".join([b'{"a": ', b"x" * 300_000, b"[" * 50_000, '{"a": "one\u2028line"}'.encode()]))

    assert [str(each)[:17] for _, each in rows[:3]] == ["it is not valid J", "it is longer than", "it is nested too "]
    assert rows[3] == (4, {"a": "one\u2028line"})


@given(st.lists(st.dictionaries(WORDS, JSON, min_size=1, max_size=2), max_size=3), st.sampled_from([None, 2, "\t"]))
def test_indented_json_and_a_list_give_the_rows_of_json_lines(rows, indent):
    in_a_row = "\n".join(json.dumps(each, indent=indent) for each in rows)
    a_line_each = "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]"

    for written in (in_a_row, a_line_each, json.dumps(rows, indent=indent) if rows else ""):
        assert [each for _, each in read(written.encode())] == rows


@pytest.mark.parametrize("content", [b'{\n{"a": 1}', b'[\n {\n  "a": oops\n },\n {\n  "a": 1\n }\n]'])
def test_a_bad_row_that_is_spread_over_lines_costs_only_itself(content):
    (_, bad), (line, good) = read(content)

    assert ("not valid JSON" in str(bad), good) == (True, {"a": 1})
    assert content.splitlines()[line - 1].strip().startswith(b"{")


def test_a_packed_file_is_refused_once():
    with pytest.raises(HousecallError, match="Unpack"):
        read(b"\x1f\x8b\x08")
