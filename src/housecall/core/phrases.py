"""Wording that every layer's messages share."""

from collections.abc import Iterable


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}" if amount == 1 else f"{amount:,} {noun}s"


def first_few(names: Iterable[str], most: int = 3) -> str:
    """The first distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most:,} more" if len(distinct) > most else "")


def sentence(text: str) -> str:
    """With a full stop, unless it has an ending already."""
    text = text.strip()
    return text if not text or text[-1] in ".!?…" else f"{text}."


def clip(text: str, most: int) -> str:
    """At most so many characters. Redact first: a cut credential is no longer recognised."""
    return text if len(text) <= most else text[: most - 1] + "…"


def clip_middle(text: str, most: int) -> str:
    """For an error, which starts with what was tried and ends with why it failed."""
    head = most // 3
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"


def headed(component: str, summary: str) -> str:
    """The component, then what is said of it, unless that starts with its name already."""
    return summary if summary.startswith(f"{component} ") else f"{component}: {summary}"
