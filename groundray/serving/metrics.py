"""Prometheus metrics. Every label comes from a fixed set, and none from a request's text."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest

from groundray.dialogue import Reply

STAGES = ("retrieval", "generation")
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


class Metrics:
    def __init__(self, model: str, ingress: str) -> None:
        self._labels = {"model": model, "ingress": ingress}
        self._registry = CollectorRegistry()
        self.requests = self._counter("requests", "HTTP requests.", "route", "code")
        self.seconds = self._histogram("request_seconds", "Time to answer.", _SECONDS, "route")
        self.admitted = self._gauge("admitted_requests", "Requests being answered.")
        self.capacity = self._gauge("capacity_requests", "Requests above which the rest get 429.")
        self.replicas = self._gauge("replicas", "Running replicas.", "stage")
        self.at_stage = self._gauge("stage_requests", "Requests at a stage or queued.", "stage")
        self.stage_seconds = self._histogram(
            "stage_seconds", "Time at a stage, its queue included.", _SECONDS, "stage"
        )
        self.batch = self._histogram(
            "stage_batch_size", "Requests that were worked on together.", _SIZES, "stage"
        )
        self.retries = self._counter("stage_retries", "Calls lost with a replica.", "stage")
        self._replies = self._counter("replies", "Replies.", "status")
        self._truncated = self._counter("truncated_replies", "Replies whose input was cut.")
        self._tokens = self._counter("tokens", "Tokens read and written.", "kind")
        for stage in STAGES:  # rate() misses the first rise of a series that appears with it
            self.retries.labels(stage)

    def count_reply(self, reply: Reply) -> None:
        self._replies.labels(reply.status).inc()
        self._truncated.inc(reply.truncated)
        self._tokens.labels("prompt").inc(reply.usage.prompt_tokens)
        self._tokens.labels("reply").inc(reply.usage.reply_tokens)

    def collect(self) -> Iterator[Metric]:
        """A scrape reaches any one ingress replica, so each has series of its own."""
        for metric in self._registry.collect():
            metric.samples = [
                sample._replace(labels=sample.labels | self._labels)
                for sample in metric.samples
                if not sample.name.endswith("_created")
            ]
            yield metric

    def text(self) -> bytes:
        return generate_latest(self)

    def _counter(self, name: str, about: str, *labels: str) -> Counter:
        return Counter(name, about, labels, "groundray", registry=self._registry)

    def _gauge(self, name: str, about: str, *labels: str) -> Gauge:
        return Gauge(name, about, labels, "groundray", registry=self._registry)

    def _histogram(self, name: str, about: str, edges: tuple[float, ...], label: str) -> Histogram:
        return Histogram(name, about, [label], "groundray", registry=self._registry, buckets=edges)
