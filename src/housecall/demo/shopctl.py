"""The shop's command line: `version SERVICE`, and `deploy SERVICE VERSION`. It works while the deploy API is down."""

import json
import os
import sys
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

from housecall.demo.wire import Connections

VARIABLE = "SHOP_CONTROL"  # names the file that holds the supervisor's port and token
PATIENCE = 60.0  # seconds


def main(words: list[str]) -> str | None:
    """What went wrong, if anything did."""
    match words:
        case ["version", service]:
            method, body = "GET", b""
        case ["deploy", service, version]:
            method, body = "POST", json.dumps({"version": version}).encode()
        case _:
            return "usage: shopctl version SERVICE | shopctl deploy SERVICE VERSION"
    try:
        control = json.loads(Path(os.environ.get(VARIABLE, "")).read_text())
        headers = {"Authorization": f"Bearer {control['token']}"}
        operation = f"{method} /services/{quote(service, safe='')}"
        status, answer = Connections(PATIENCE).request(control["port"], operation, headers, body)
    except OSError:
        return "The shop is not running."
    said = json.loads(answer)
    if status != HTTPStatus.OK:
        return str(said["error"])
    print(said["version"])
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
