"""Simulated incidents, and scripted answers about them."""

import re

from tests.worlds import ONSET

TRUE = "The CPU of price rose."


def busy(world):
    """An asserted cause: price's CPU, which slows its callers."""
    world.calls("web", "cart", "price")
    world.calm("web", "cart", "price")
    world.series("price", "cpu_usage_percent", 10, 95)
    for service in ("web", "cart", "price"):
        world.series(service, "latency_p95_seconds", 0.1, 1.2)
    world.alert()
    return world


def tied(world):
    """Two close leads, and nothing to choose between them."""
    world.calm("cart", "price")
    for service in ("cart", "price"):
        world.series(service, "cpu_usage_percent", 10, 95)
    world.alert(service="")
    return world


def chatter(world, service="price"):
    for second in range(0, ONSET, 20):
        world.line(service, second, f"served order {second}")


def item(prompt, *words):
    """The number of the first item that holds all the words."""
    lines = re.findall(r"(?m)^\[(\d+)\] (.*)", prompt.text)
    return next(int(number) for number, line in lines if all(word in line for word in words))


def says(text=TRUE, suspect="price", citing=("price", "metrics", "cpu"), **more):
    return lambda prompt: {"evidence": [item(prompt, *citing)], "suspect": suspect, "explanation": text} | more


def order(report):
    return [cause.component for cause in report.causes]
