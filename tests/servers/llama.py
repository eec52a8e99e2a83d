"""A real model: SmolLM2-135M behind llama.cpp's server."""

import os
from contextlib import contextmanager

import pytest

from tests.servers.process import HOST, PREFIX, answers, free_ports, program, running

WEIGHTS = PREFIX / "share" / "smollm2-135m.gguf"
CONTEXT = 4096


@contextmanager
def llama(folder):
    """Yields the model's settings."""
    server = program("llama-server")
    if not WEIGHTS.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{WEIGHTS} is missing; .ci/servers makes it")
    (port,) = free_ports()
    url = f"http://{HOST}:{port}"
    command = [server, "-m", WEIGHTS, "--host", HOST, "--port", port, "-c", CONTEXT, "-np", 1, "-t", 1]
    with running([*command, "--jinja", "--no-webui", "--offline"], folder, lambda: answers(f"{url}/health")):
        yield {"type": "openai", "url": f"{url}/v1", "model": "smollm2-135m", "context": CONTEXT, "timeout": "5m"}
