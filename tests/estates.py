"""A week of a small system's telemetry, as a bundle to inspect."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

import housecall.api.inspecting

NOW = datetime(2024, 5, 17, 12, tzinfo=UTC)
GIB = 2.0**30


class Estate:
    def __init__(self, folder, days=7.0, step=900, now=NOW):
        self.folder, self.step, self.now = folder, step, now
        self.days = np.arange(-round(days * 86400 / step), 1) * step / 86400  # from the past up to 0
        self.random = np.random.default_rng(7)
        self.tables, self.lines = [], []

    def noise(self, size):
        return self.random.normal(0, size, len(self.days))

    def ramp(self, first, last):
        return np.linspace(first, last, len(self.days))

    def wave(self, level, depth=0.4, noise=0.02):
        return level * (1 + depth * np.sin(2 * np.pi * self.days)) * (1 + self.noise(noise))

    def saw(self, low, high, days, phase=0.99):
        return low + (high - low) * ((self.days / days + phase) % 1)

    def counter(self, per_second):
        return np.cumsum(np.broadcast_to(per_second, self.days.shape) * self.step).round()

    def add(self, service, metric, values, **labels):
        seconds = pl.Series((self.days * 86400).round().astype(int))
        table = pl.DataFrame({"value": np.broadcast_to(values, self.days.shape).astype(float)}).with_columns(
            time=pl.lit(self.now) + pl.duration(seconds=seconds),
            service=pl.lit(service),
            metric=pl.lit(metric),
            **{name: pl.lit(value) for name, value in labels.items()},
        )
        self.tables.append(table.drop_nans("value"))
        return self

    def log(self, service, message, hours_ago, level="info"):
        for ago in hours_ago:
            time = self.now - timedelta(hours=float(ago))
            self.lines.append({"time": time, "service": service, "level": level, "message": message.format(time=time)})
        return self

    def write(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.tables:
            pl.concat(self.tables, how="diagonal").write_parquet(self.folder / "metrics.parquet")
        if self.lines:
            pl.DataFrame(self.lines).sort("time").write_parquet(self.folder / "logs.parquet")
        return self.folder

    def inspect(self, **options):
        return housecall.api.inspecting.inspect(self.write(), **options)

    def found(self, **options):
        """The findings of a first inspection."""
        return self.inspect(save=False, **options).findings


def troubled(folder):
    """One of nearly everything."""
    estate = Estate(folder, step=300)
    add, days = estate.add, estate.days
    growth = np.cumsum(estate.wave(1, noise=0.3) * np.exp(0.3 * np.sin(2.1 * days)))
    used = 0.52 + 0.36 * growth / growth[-1] + estate.saw(0, 0.02, 1)
    add("node/db-1", "node_filesystem_avail_bytes", (1 - used) * 500 * GIB, mountpoint="/var/lib/postgresql")
    add("node/db-1", "node_filesystem_size_bytes", 500 * GIB, mountpoint="/var/lib/postgresql")
    leak = (0.9 + np.maximum(days + 2.2, 0) * 0.35 + estate.saw(0, 0.1, 0.05)) * GIB
    add("cart", "container_memory_working_set_bytes", leak)
    add("cart", "container_spec_memory_limit_bytes", 2 * GIB)
    add("search", "http_latency_p95_seconds", estate.wave(1, 0.15, 0.05) * estate.ramp(0.2, 0.38))
    add("checkout", "http_requests_total", estate.counter(estate.wave(80)), code="200")
    add(
        "checkout",
        "http_requests_total",
        estate.counter(np.where(days > -0.3, estate.wave(2), estate.wave(0.1))),
        code="500",
    )
    add("web", "requests_per_second", estate.wave(400, 0.6) * np.where(days > -0.15, 0.45, 1))
    add("web", "probe_ssl_earliest_cert_expiry", NOW.timestamp() + 9 * 86400, instance="shop.example.org")
    add("mailer", "up", days < -0.4, instance="10.0.3.7:9100")
    add("mailer", "up", 1, instance="10.0.3.8:9100")
    add("ledger", "kube_deployment_spec_replicas", 1)
    add("resizer", "kube_pod_container_status_restarts_total", np.floor(np.maximum(days + 0.1, 0) * 96))
    estate.log("payments", "charged order 17", np.arange(0, 24, 0.1))
    return estate.log("payments", "card processor rejected key at {time}", np.arange(0, 2, 0.2), "error")
