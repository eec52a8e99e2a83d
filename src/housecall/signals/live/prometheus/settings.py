"""The settings of a Prometheus source."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from housecall.net.settings import HttpSettings

LABEL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _label(name: str) -> str:
    if not LABEL_NAME.fullmatch(name):
        raise ValueError("write a label's name as Prometheus has it, in letters, digits and underscores")
    return name


Label = Annotated[str, AfterValidator(_label)]


class PrometheusSettings(HttpSettings):
    service_label: Label | None = None
    """The label that names a service. Series without it are named as usual. Default: detected."""
    version_label: Label | None = None
    """The label that names a version. Default: detected."""
    max_rows: int = Field(default=2_000_000, ge=1000)
    """The most points in one answer."""
    datasource_uid: str | None = None
    """Makes links lead to this data source in the Grafana at `ui_url`."""

    @model_validator(mode="after")
    def _has_grafana(self) -> Self:
        if self.datasource_uid and not self.ui_url:
            raise ValueError("datasource_uid needs Grafana's address as ui_url")
        return self
