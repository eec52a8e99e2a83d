"""The real API server judges deploy/kubernetes. With no kubelet, no container runs."""

from pathlib import Path

import pytest
import yaml

from housecall.core.config import Config

FOLDER = Path(__file__).parents[4] / "deploy" / "kubernetes"
STRICTLY = ("apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f")


@pytest.mark.parametrize("name", ["sqlite.yaml", "postgresql.yaml"])
def test_the_workloads_are_valid_and_meet_the_restricted_standard(plane, name):
    plane.kubectl("apply", "-f", FOLDER / "rbac.yaml")
    plane.kubectl("label", "--overwrite", "namespace", "housecall", "pod-security.kubernetes.io/warn=restricted")
    plane.kubectl(*STRICTLY, FOLDER / "service.yaml", "-f", FOLDER / name)
    with pytest.raises(AssertionError, match="PodSecurity"):
        plane.kubectl(*STRICTLY, "-", given=(FOLDER / name).read_text().replace("runAsNonRoot: true", ""))

    settings, service = yaml.safe_load_all((FOLDER / "service.yaml").read_text())
    workload = next(yaml.safe_load_all((FOLDER / name).read_text()))
    assert service["spec"]["selector"] == workload["spec"]["template"]["metadata"]["labels"]
    assert Config.model_validate(yaml.safe_load(settings["data"]["housecall.yaml"])).sources
