"""For a connection whose operations have several stages, any of which may end them."""

from housecall.devices.connection import Result, Status


class StopError(Exception):
    """Carries the Result out to `perform`, which returns it."""

    def __init__(self, status: Status, detail: str, *, overtaken: bool = False) -> None:
        super().__init__(detail)
        self.result = Result(status, detail, overtaken=overtaken)
