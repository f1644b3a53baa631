"""What /metrics reports."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streamdiar.server.protocol import CLOSE_CODES, HTTP_STATUSES

LAG_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.streams = Gauge("streamdiar_streams", "Open streams", registry=registry)
        self.in_fallback = Gauge("streamdiar_streams_in_fallback", "Streams that BIC labels now", registry=registry)
        self.fallbacks = Counter("streamdiar_fallbacks", "Switches to BIC", registry=registry)
        self.resumes = Counter("streamdiar_resumes", "Streams opened from a checkpoint", registry=registry)
        self.audio = Counter("streamdiar_audio_seconds", "Audio labelled", registry=registry)
        self.worker_restarts = Counter("streamdiar_worker_restarts", "Workers that died", registry=registry)
        self.errors = Counter("streamdiar_errors", "Errors sent to clients", ["code"], registry=registry)
        self.lag = Histogram(
            "streamdiar_lag_seconds", "From live audio's arrival to its update", buckets=LAG_BUCKETS, registry=registry
        )
        for code in (*CLOSE_CODES, *HTTP_STATUSES):
            self.errors.labels(code)  # a series that starts at zero shows its first error as a rise
