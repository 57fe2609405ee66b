"""Prometheus metrics. Every label's values come from the code, never from a caller."""

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping

from google.protobuf.message import Message
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from memsvc.v1.memory_pb2 import DecayResponse, Outcome, RecallResponse, StoreResponse

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
OUTCOMES = {
    number: name.removeprefix("OUTCOME_").lower() for name, number in Outcome.items() if number
}
EVER_GROWING = ("_hits", "_misses", "_total")
DECAY_STEPS = ("summarized", "reduced_to_keywords", "evicted", "purged")
EARLIEST = "process_start_time_seconds"  # merged across processes by minimum, not by sum


class Metrics:
    def __init__(self, gauges: Callable[[], Mapping[str, float]]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        # What a scrape shows; a worker replaces it with all workers' sums.
        self.collect = self.collect_own
        self._registry.register(_Gauges(gauges))
        ProcessCollector(registry=self._registry)
        self._calls = self._counter("calls", "Finished calls.", "rpc", "protocol", "code")
        self._errors = self._counter("errors", "Calls that failed.", "rpc", "code")
        self._call_seconds = self._histogram("call_seconds", "The time of a call.", "rpc")
        self._stage_seconds = self._histogram(
            "stage_seconds", "The time of a stage of a call.", "rpc", "stage"
        )
        self._outcomes = self._counter("dedup_outcomes", "Entries written.", "outcome")
        self._conflicts = self._counter("dedup_conflicts", "Entries that contradict a memory.")
        self._tokens = self._counter("recall_tokens", "Tokens returned by recalls.")
        self._recalled = self._counter("recall_memories", "Memories returned by recalls.")
        self._passes = self._counter("decay_passes", "Decay passes over a namespace.")
        self._decayed = self._counter("decay_memories", "Memories that decay changed.", "step")
        # A series that starts at zero lets `rate` see its first event.
        for outcome in OUTCOMES.values():
            self._outcomes.labels(outcome)
        for step in DECAY_STEPS:
            self._decayed.labels(step)

    def call(self, rpc: str, protocol: str, code: str, seconds: float) -> None:
        self._calls.labels(rpc, protocol, code).inc()
        self._call_seconds.labels(rpc).observe(seconds)
        if code != "OK":
            self._errors.labels(rpc, code).inc()

    def stage(self, rpc: str, stage: str, seconds: float) -> None:
        self._stage_seconds.labels(rpc, stage).observe(seconds)

    def reply(self, reply: Message) -> None:
        """Update the counters from a Recall, Store or Decay reply."""
        if isinstance(reply, RecallResponse) and reply.HasField("stats"):
            self._tokens.inc(reply.stats.token_count)
            self._recalled.inc(reply.stats.returned)
        elif isinstance(reply, StoreResponse):
            for outcome, count in collections.Counter(r.outcome for r in reply.results).items():
                self._outcomes.labels(OUTCOMES[outcome]).inc(count)
            self._conflicts.inc(sum(1 for result in reply.results if result.conflicts_with))
        elif isinstance(reply, DecayResponse):
            self._passes.inc()
            for step in DECAY_STEPS:
                self._decayed.labels(step).inc(getattr(reply, step))

    def collect_own(self) -> Iterable[Metric]:
        return self._registry.collect()

    def render(self) -> bytes:
        return generate_latest(self)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"memsvc_{name}", meaning, labels, registry=self._registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(
            f"memsvc_{name}", meaning, labels, buckets=SECONDS, registry=self._registry
        )


class _Gauges(Collector):
    """Exposes the engine's gauges and running totals, read at each scrape."""

    def __init__(self, read: Callable[[], Mapping[str, float]]) -> None:
        self._read = read

    def collect(self) -> Iterator[Metric]:
        for name, value in self._read().items():
            family = CounterMetricFamily if name.endswith(EVER_GROWING) else GaugeMetricFamily
            yield family(f"memsvc_{name}", name.replace("_", " ").capitalize() + ".", value=value)


def merge(processes: Iterable[Iterable[Metric]]) -> list[Metric]:
    """Merge the metrics of several processes by summing each series."""
    families: dict[str, Metric] = {}
    samples: dict[tuple[str, ...], Sample] = {}
    for family in (family for process in processes for family in process):
        families.setdefault(family.name, Metric(family.name, family.documentation, family.type))
        for sample in family.samples:
            series = family.name, sample.name, *sample.labels.values()
            values = [each.value for each in (sample, samples.get(series)) if each]
            total = min(values) if sample.name == EARLIEST else sum(values)
            samples[series] = sample._replace(value=total)
    for (name, *_), sample in samples.items():
        families[name].samples.append(sample)
    return list(families.values())


def counts(families: Iterable[Metric]) -> list[Metric]:
    """Return the counters and histograms, which must stay in the sums after their worker ends.

    Prometheus would take a counter that falls for a restart.
    """
    return [family for family in families if family.type in ("counter", "histogram")]
