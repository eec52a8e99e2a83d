"""Measuring one step alone."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor


def apart(work: Callable, *arguments: object):
    """In a fresh process, so that one step's peak memory is not taken for another's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
