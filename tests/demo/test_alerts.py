import polars as pl

from housecall.demo.alerts import evaluate, webhook

MIB = 2**20


def memory(scraped, mebibytes):
    return scraped("process_resident_memory_bytes", [n * MIB for n in mebibytes], service="cart")


def errors(scraped, service):
    counts = {"200": range(0, 1000, 100), "500": [0, 0, 0, 0, 0, 50, 100, 150, 200, 250]}
    return pl.concat(scraped("http_requests_total", n, service, status=status) for status, n in counts.items())


def test_a_brief_spike_pages_nobody(scraped):
    assert evaluate(memory(scraped, [30, 90, 90, 30, 90, 30])) == []


def test_errors_page_only_at_the_front_door(scraped):
    assert evaluate(errors(scraped, "price")) == []
    assert [firing.rule.name for firing in evaluate(errors(scraped, "web"))] == ["HighErrorRate"]


def test_alerts_start_once_their_rule_has_held_and_are_posted_earliest_first(scraped):
    body = webhook(evaluate(pl.concat([errors(scraped, "web"), memory(scraped, [30, 90, 90, 90, 90])])))
    assert [(each["labels"]["alertname"], each["labels"]["service"], each["startsAt"]) for each in body["alerts"]] == [
        ("HighMemory", "cart", "2030-01-01T00:00:06.000Z"),
        ("HighErrorRate", "web", "2030-01-01T00:00:14.000Z"),
    ]
    assert body["commonLabels"] == {"job": "shop", "severity": "critical"}
