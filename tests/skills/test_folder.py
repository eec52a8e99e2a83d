import pytest

from housecall.skills.folder import read_source, read_spec
from housecall.skills.layout import load, rewrite

DOCUMENT = "---\nname: ours\ndescription: Zoë's.\n---\n"
SPEC = """\
format: 1
checks:
  - &slow {id: slow, when: {kind: metric.latency}, weight: 0.5, summary: Slow.}
  - {<<: *slow, id: slower}
"""


@pytest.fixture
def saved(tmp_path):
    def saved(spec, encoding="utf-8", newline="\n"):
        (folder := tmp_path / "ours").mkdir()
        (folder / "SKILL.md").write_text(DOCUMENT, encoding, newline=newline)
        (folder / "skill.yaml").write_text(spec, encoding, newline=newline)
        return read_source(folder).files

    return saved


def test_a_skill_that_powershell_saved_is_the_same_skill(saved):
    assert saved(SPEC, "utf-16", "\r\n") == {"SKILL.md": DOCUMENT, "skill.yaml": SPEC}


def test_checks_can_share_keys_through_an_anchor_and_still_be_edited(saved):
    assert [(each.id, each.weight) for each in read_spec(saved(SPEC)).checks] == [("slow", 0.5), ("slower", 0.5)]
    data = load(SPEC)
    data["checks"][1]["weight"] = "0.9"
    assert [each.weight for each in read_spec({"skill.yaml": rewrite(SPEC + "---\n", data)}).checks] == [0.5, 0.9]
