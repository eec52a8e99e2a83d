"""Who runs this process."""

import getpass


def local_user(nameless: str = "unknown") -> str:
    """`nameless` stands for a user who has no name, as in many containers."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return nameless
