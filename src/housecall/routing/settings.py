"""The `routing` section of the configuration."""

from housecall.core.config import Settings
from housecall.core.errors import ConfigError
from housecall.core.records import Record
from housecall.routing.roster import Roster


class RoutingSettings(Record):
    best: str | None = None
    """The model that savings are counted against. Default: the dearest that may be asked."""
    trials: bool = True
    """Whether answers that were marked wrong send some later questions to a dearer model."""


def read_settings(settings: Settings, roster: Roster) -> tuple[RoutingSettings, list[str]]:
    """With its mistakes. Nothing here bounds what is sent or spent, so the defaults stand in."""
    try:
        chosen = settings.section("routing", RoutingSettings)
    except ConfigError as error:
        return RoutingSettings(trials=False), [str(error)]
    if chosen.best is None or chosen.best in roster.order():
        return chosen, []
    mistake = f"routing.best names {chosen.best}, which is no model that may be asked. The dearest stands in."
    return chosen.model_copy(update={"best": None}), [mistake]
