"""Simulated series: a healthy fleet, anomalies to plant in it, and disks whose day of filling is known."""

from datetime import timedelta

import numpy as np
import polars as pl

from benchmarks.inspection.alarms import BEGINNING, HOUR, STEP, Labelled

DAY = 86400 // STEP
GIB = 2.0**30


def wander(random: np.random.Generator, shape: tuple[int, int], memory: float) -> np.ndarray:
    """Noise of unit variance in which each sample keeps `memory` of the one before."""
    noise = random.standard_normal(shape[::-1])
    for step in range(1, len(noise)):
        noise[step] = memory * noise[step - 1] + np.sqrt(1 - memory**2) * noise[step]
    return noise.T


def seasonal(random: np.random.Generator, count: int, length: int, depth: float, rough: bool) -> np.ndarray:
    """Around 1, with a daily wave, quieter weekends and correlated noise. `rough` adds heavy tails and slow swings."""
    days = np.arange(length) / DAY + random.uniform(0, 7)
    each = (count, 1)
    wave = np.sin(2 * np.pi * (days + random.uniform(0, 0.3, each))) * random.uniform(0.3, 1, each) * depth
    weekend = 1 - (days % 7 >= 5) * random.uniform(0, 0.7, each) * depth
    noise = (wander(random, (count, length), 0.8) + random.standard_normal((count, length))) / np.sqrt(2)
    if rough:
        noise = random.standard_t(3, (count, length)).clip(-40, 40) + 2 * wander(random, (count, length), 0.998)
    return (1 + wave) * weekend * np.exp(noise * random.uniform(0.02, 0.1, each))


def healthy_fleet(seed: int, services: int, days: int = 7, rough: bool = False) -> pl.DataFrame:
    """Ten series a service, among them a raw counter, rotated logs and a collected heap. Nothing is wrong."""
    random, length, each = np.random.default_rng(seed), days * DAY, (services, 1)

    def season(depth: float, low: float, high: float) -> np.ndarray:
        return seasonal(random, services, length, depth, rough) * random.uniform(low, high, each)

    def sawtooth(periods: list[int]) -> np.ndarray:
        return (np.arange(length) / random.choice(periods, each) + random.uniform(0, 1, each)) % 1

    requests = season(0.6, 5, 500)
    rotated = random.uniform(0.2, 0.5, each) + sawtooth([DAY // 4, DAY, 3 * DAY]) * random.uniform(0, 0.3, each)
    metrics = {
        "http_requests_total": np.cumsum(np.round(requests * STEP), axis=1),
        "http_error_ratio": random.poisson(requests * STEP * random.uniform(0, 0.002, each)) / (requests * STEP),
        "http_latency_p95_seconds": season(0.2, 0.02, 0.8),
        "cpu_utilization_percent": season(0.5, 5, 40).clip(0, 100),
        "network_receive_bytes_per_second": season(0.6, 1e4, 1e7),
        "queue_depth": random.poisson(season(0.6, 0.2, 30)),
        "container_memory_working_set_bytes": (season(0.1, 0.6, 1) + 0.4 * sawtooth([5, 17, 40])).clip(0, 3.5) * GIB,
        "container_spec_memory_limit_bytes": np.full((services, length), 4 * GIB),
        "disk_used_ratio": rotated + 0.001 * wander(random, (services, length), 0.9),
        "up": random.random((services, length)) > 0.0005,
    }
    names = pl.Series([f"service-{number:04}" for number in range(services)])
    times = pl.datetime_range(BEGINNING, BEGINNING + timedelta(seconds=STEP * (length - 1)), "5m", eager=True)
    keys = pl.DataFrame({"service": names, "instance": names + "-0"}).join(times.to_frame("time"), how="cross")
    keys = keys.sort("service", "time")
    return pl.concat(
        keys.select("time", "service", "instance", metric=pl.lit(name), value=pl.Series(values.ravel().astype(float)))
        for name, values in metrics.items()
    )


def with_anomalies(seed: int, count: int, days: int, rough: bool) -> list[Labelled]:
    """One anomaly a series, after its eighth day: a spike, a shift, a dip, or half a day out of phase."""
    random, length = np.random.default_rng(seed), days * DAY
    series = []
    for number, values in enumerate(seasonal(random, count, length, 0.6, rough) * 100):
        start = int(random.integers(8 * DAY, length - DAY))
        end = start + (2, DAY // 2, DAY // 8, DAY // 4)[number % 4]
        if number % 4 == 3:
            values[start:end] = values[start - DAY // 2 : end - DAY // 2]
        else:
            values[start:end] *= random.uniform(*((2, 4), (1.4, 2), (0.2, 0.6))[number % 4])
        window = (start * STEP, end * STEP + HOUR)
        series.append(Labelled(f"service-{number}", "requests_per_second", np.arange(length) * STEP, values, [window]))
    return series


def filling_disks(seed: int, count: int, changing: bool) -> tuple[np.ndarray, np.ndarray]:
    """A week of each disk's used share, and the days until it really is full. If `changing`, its pace then changes."""
    random, past, length, each = np.random.default_rng(seed), 7 * DAY, 67 * DAY, (count, 1)
    pace = seasonal(random, count, length, 0.6, rough=False) * np.exp(0.3 * wander(random, (count, length), 0.99))
    if changing:
        pace[:, past:] *= np.exp(random.normal(0, 0.5, each))
    daily, left = random.uniform(0.01, 0.05, each), random.uniform(2, 10, each)
    grown = np.cumsum(pace, axis=1) * daily / DAY
    rotated = (np.arange(length) / DAY + random.uniform(0, 1, each)) % 1 * random.choice([0, 0.03], each)
    used = 1 - daily * left + grown - grown[:, past - 1 : past] - rotated + random.normal(0, 0.0005, (count, length))
    full = used[:, past:] >= 1
    return used[:, :past], np.where(full.any(axis=1), (full.argmax(axis=1) + 1) / DAY, np.inf)


def drifting_latencies(seed: int, count: int, rough: bool) -> np.ndarray:
    """A week of latencies like the healthy fleet's, each of which drifts up by 50% to 200% in its last 4 to 7 days."""
    random, length, each = np.random.default_rng(seed), 7 * DAY, (count, 1)
    lasted = random.uniform(4, 7, each) * DAY
    progress = np.maximum(np.arange(length) - (length - lasted), 0) / lasted
    return seasonal(random, count, length, 0.2, rough) * (1 + progress * random.uniform(0.5, 2, each))
