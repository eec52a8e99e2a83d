import bisect
import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.demo.series import derive
from housecall.demo.service.meters import BUCKETS


def values(table, metric):
    return table.filter(metric=metric)["value"].to_list()


def histogram(scraped, *totals):
    """The buckets at each scrape, given every latency observed by then."""
    return pl.concat(
        scraped("http_request_duration_seconds_bucket", [sum(x <= le for x in seen) for seen in totals], le=label)
        for le, label in [*((le, str(le)) for le in BUCKETS), (math.inf, "+Inf")]
    )


def test_counters_become_rates_and_only_server_errors_count_as_errors(scraped):
    counts = {"200": [100, 112, 112], "404": [5, 9, 9], "503": [0, 4, 4]}
    table = derive(pl.concat(scraped("http_requests_total", n, status=status) for status, n in counts.items()))
    assert values(table, "request_rate") == [10, 0]
    assert values(table, "error_ratio") == [0.2]  # with no requests there is no ratio


def test_the_first_error_counts_although_its_series_is_new(scraped):
    ok, failed = (scraped("http_requests_total", [0, n], status=status) for status, n in [("200", 3), ("500", 1)])
    assert values(derive(pl.concat([ok, failed.tail(1)])), "error_ratio") == [0.25]


def test_a_timeout_is_an_error_on_its_edge(scraped):
    table = derive(scraped("http_client_requests_total", [0, 2], status="timeout", callee="cart"))
    assert table.filter(metric="client_error_ratio").select("caller", "callee", "value").rows() == [("web", "cart", 1)]


def test_a_new_instance_is_not_compared_with_the_one_it_replaced(scraped):
    old = scraped("process_cpu_seconds_total", [50, 51], instance="old")
    new = scraped("process_cpu_seconds_total", [0, 0, 0.3, 0.5], instance="new").tail(2)
    assert values(derive(pl.concat([old, new])), "cpu_cores") == [0.5, 0.1]


def test_a_quantile_is_interpolated_within_its_bucket(scraped):
    table = derive(histogram(scraped, [], [0.35] * 10))
    assert values(table, "latency_p50_seconds") + values(table, "latency_p95_seconds") == pytest.approx([0.35, 0.395])


latencies = st.lists(st.floats(0.001, 9), max_size=30)


@given(latencies, latencies.filter(bool))
def test_a_quantile_lies_in_the_bucket_of_the_true_one_whatever_came_before(scraped, earlier, recent):
    (estimate,) = values(derive(histogram(scraped, earlier, earlier + recent)), "latency_p95_seconds")
    place = bisect.bisect_left(BUCKETS, sorted(recent)[math.ceil(0.95 * len(recent)) - 1])
    edges = (0, *BUCKETS, BUCKETS[-1])
    assert edges[place] <= estimate <= edges[place + 1]
