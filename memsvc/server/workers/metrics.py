"""Adds up the metrics of several processes."""

from collections.abc import Iterable

from prometheus_client import Metric
from prometheus_client.samples import Sample

EARLIEST = "process_start_time_seconds"  # the one metric whose sum means nothing


def merge(processes: Iterable[Iterable[Metric]]) -> list[Metric]:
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
    """Those that outlive their process: a counter that fell would pass for a restart."""
    return [family for family in families if family.type in ("counter", "histogram")]
