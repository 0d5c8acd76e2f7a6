"""Prometheus metrics. Labels come from the schema and the error codes, never from a tenant."""

import os
from collections.abc import Iterator
from functools import cache

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
    multiprocess,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from paraph.engine.engine import Activity, Engine

# Our own, so that a host's default registry is neither changed nor exposed.
registry = CollectorRegistry()
ProcessCollector(registry=registry)

_seconds = Histogram(
    "paraph_operation_seconds",
    "Time taken by queries and mutations, by their first field.",
    ["field"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10),
    registry=registry,
)
errors = Counter("paraph_errors", "Errors sent to clients, by code.", ["code"], registry=registry)
events = Counter("paraph_events", "Events sent to subscribers.", registry=registry)
subscriptions = Gauge(
    "paraph_subscriptions", "Open subscriptions.", multiprocess_mode="livesum", registry=registry
)


@cache
def seconds(field: str) -> Histogram:
    return _seconds.labels(field)


class EngineFigures(Collector):
    """These are of the worker that happens to answer, so they name it."""

    def __init__(self, activity: Activity) -> None:
        self._activity = activity

    def collect(self) -> Iterator[Metric]:
        for kind, name, text in (
            (CounterMetricFamily, "commits", "Transactions, each a batch of steps."),
            (GaugeMetricFamily, "pending_writes", "Steps that wait for their commit."),
            (GaugeMetricFamily, "running_work", "Timers, jobs and refreshes under way."),
            (GaugeMetricFamily, "wake_ups_connected", "Whether other nodes' hints arrive."),
        ):
            family = kind(f"paraph_{name}", text, labels=["worker"])
            family.add_metric([str(os.getpid())], getattr(self._activity, name))
            yield family


def serve_metrics(engine: Engine, request: Request) -> Response:
    source = registry
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # any worker answers for all
        source = CollectorRegistry()
        multiprocess.MultiProcessCollector(source)  # type: ignore[no-untyped-call]
    text = generate_latest(source) + generate_latest(EngineFigures(engine.activity()))
    return Response(text, media_type=CONTENT_TYPE_LATEST)
