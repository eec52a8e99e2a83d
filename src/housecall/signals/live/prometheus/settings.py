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
    version_label: Label | None = None
    max_rows: int = Field(default=2_000_000, ge=1000)
    datasource_uid: str | None = None  # with this, `ui_url` is a Grafana

    @model_validator(mode="after")
    def _has_grafana(self) -> Self:
        if self.datasource_uid and not self.ui_url:
            raise ValueError("datasource_uid needs Grafana's address as ui_url")
        return self
