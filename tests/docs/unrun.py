"""The examples that are not run, and why. Any other is.

Each is still parsed: a shell line by bash and, if it is Housecall's, by the command line; the files, modules and make
targets that it names must exist. Python is compiled and its imports are made, and YAML and JSON must be well formed.
"""

import re

# A pattern that is searched for in a shell line, or in the whole text of another block.
UNRUN = {
    r"^make\b|\b(pipx?|uv tool) install\b|^git clone\b|^\.ci/|--install-completion": "It installs, as CI does",
    r"^(sudo |useradd|systemctl|docker|cp deploy/systemd|cat /var/lib/)": "It sets a machine up, as root",
    r"^kubectl\b": "Another vendor's tool",
    r"^housecall (serve|mcp)\b|^housecall stabilize( --weights \S+)?$": "It runs until it is stopped",
    r"^housecall demo\b|^from housecall\.demo import": "It runs the shop for half a minute, as tests/demo does",
    r"^housecall models pull\b": "It downloads",
    r"python3? -m (benchmarks|examples\.arena|tests|tools)\b": "It needs minutes or data, or edits the checkout",
    r"^housecall control train\b.* src/": "It rewrites the shipped weights",
    r"^receivers:": "Alertmanager's own configuration",
    r'"mcpServers"': "An MCP client's own configuration",
    r'^\{"(observation|id)": ': "What Housecall writes, not what it reads",
}


def reason(example):
    return next((why for pattern, why in UNRUN.items() if re.search(pattern, example, re.M)), None)
