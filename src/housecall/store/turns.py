"""A lock that is granted in the order of asking."""

import threading
from collections import deque


class Turns:
    """SQLite's own waiting polls, so a busy writer could keep a webhook from its turn for seconds."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._line: deque[object] = deque()

    def take(self, seconds: float) -> bool:
        ticket = object()
        with self._changed:
            self._line.append(ticket)
            granted = False
            try:
                granted = self._changed.wait_for(lambda: self._line[0] is ticket, seconds)
            finally:
                if not granted:
                    self._line.remove(ticket)
                    self._changed.notify_all()
        return granted

    def give_up(self) -> None:
        with self._changed:
            self._line.popleft()
            self._changed.notify_all()
