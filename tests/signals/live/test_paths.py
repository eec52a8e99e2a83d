import pytest

from housecall.core.errors import SourceError
from housecall.signals.live.paths import matching
from housecall.signals.live.traces.files import OtlpFilesSettings
from tests.stacks import check


@pytest.mark.parametrize("written", ["spans", "spans/*.json", "spans/a.json", "**/*.json"])
def test_the_configurations_folder_is_not_a_pattern(tmp_path, written):
    file = tmp_path / "shop [prod]" / "spans" / "a.json"
    file.parent.mkdir(parents=True)
    file.touch()
    (pattern,) = OtlpFilesSettings.model_validate({"paths": written}, context={"folder": file.parents[1]}).paths
    assert list(matching(pattern)) == [file]


@pytest.mark.parametrize(("kind", "setting"), [("git", "path"), ("log-files", "paths"), ("otlp-files", "paths")])
def test_an_address_in_place_of_a_path_is_refused_without_its_password(kind, setting):
    with pytest.raises(SourceError, match="on this machine, not a") as raised:
        check({"type": kind, setting: "https://ci:hunter2secret@forge.example/shop.git"})
    assert "hunter2" not in str(raised.value)
