"""Kubernetes wraps a reason in layers that are the same every time. A reader needs the reason."""

import re

# Each ends a layer, so the reason starts after the last of them.
_WRAPPING = re.compile(
    r"^\w{0,30}Error: |Error creating: |\" is (?:forbidden|invalid): |\(combined from similar events\): "
    r"|container process(?: caused)?: |container init: "
    r"|pod sandbox: (?:rpc error: code = \w+ desc = )?|network for sandbox \"[^\"]{0,80}\": "
    r"|(?:pull image|unpack image|resolve reference) \"[^\"]{0,400}\": (?:rpc error: code = \w+ desc = )?"
    r"|failed to do request: \w+ \"[^\"]{0,600}\": "
)
_TRAILER = re.compile(r" preemption: .*|: unknown$| \(pod: \"[^\"]{0,400}\", container: [\w-]+\)$", re.DOTALL)
_CLUTTER = re.compile(r"\?scope=\S{1,600}(?=: )|_[a-z0-9-]{1,63}\([0-9a-f-]{36}\)")  # a token's query; a pod's uid


def gist(message: str) -> str:
    reason = _WRAPPING.split(_TRAILER.sub("", message))[-1]
    return _CLUTTER.sub("…", reason) or message


def says_why(reason: str) -> bool:
    """A bare status such as `ErrImagePull`, or a back-off, says only that something failed."""
    return len(reason.split()) > 1 and not reason.startswith("Back-off ")
