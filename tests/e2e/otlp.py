"""Receives traces and metrics by OTLP over gRPC, and runs the real OpenTelemetry Collector.

OTLP's messages come from the package xds-protos, whose files opentelemetry-proto would overwrite. They are from an
older OTLP, which says `instrumentation_library` for `scope` but is the same on the wire.
"""

import contextlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import grpc
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support import eventually, listens

from tools import rig


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    attributes: dict


def attributes_of(message):
    """Each value keeps the type that it was sent as."""
    return {entry.key: getattr(entry.value, entry.value.WhichOneof("value")) for entry in message.attributes}


class Receiver:
    def __init__(self):
        self.spans = []
        # The newest data points of each histogram, by its name. They count from Envoy's start.
        self.histograms = {}
        # The `service.name` of whatever has sent traces or metrics.
        self.services = set()
        self.server = grpc.server(ThreadPoolExecutor(1))
        self.serve("trace.v1.TraceService", ExportTraceServiceRequest, self.take_spans)
        self.serve("metrics.v1.MetricsService", ExportMetricsServiceRequest, self.take_metrics)
        self.port = self.server.add_insecure_port("127.0.0.1:0")

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.server.stop(0).wait()

    def serve(self, service, request_type, take):
        def export(request, _):
            take(request)
            # An empty message means that all was accepted.
            return b""

        methods = {"Export": grpc.unary_unary_rpc_method_handler(export, request_type.FromString)}
        handler = grpc.method_handlers_generic_handler(f"opentelemetry.proto.collector.{service}", methods)
        self.server.add_generic_rpc_handlers([handler])

    def take_spans(self, request):
        for source in request.resource_spans:
            self.services.add(attributes_of(source.resource).get("service.name"))
            for span in (span for scope in source.instrumentation_library_spans for span in scope.spans):
                ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
                self.spans.append(Span(span.name, *ids, attributes_of(span)))

    def take_metrics(self, request):
        points = {}
        for source in request.resource_metrics:
            self.services.add(attributes_of(source.resource).get("service.name"))
            for metric in (metric for scope in source.instrumentation_library_metrics for metric in scope.metrics):
                points.setdefault(metric.name, []).extend(metric.histogram.data_points)
        self.histograms |= points


@contextlib.contextmanager
def real_collector(receiver):
    """Runs tests/collector, which passes all that it gets on to the receiver. Gives the port that it listens on."""
    port = rig.free_port()
    onward = {"endpoint": f"127.0.0.1:{receiver.port}", "tls": {"insecure": True}, "sending_queue": {"enabled": False}}
    pipeline = {"receivers": ["otlp"], "exporters": ["otlp_grpc"]}
    config = {
        "receivers": {"otlp": {"protocols": {"grpc": {"endpoint": f"127.0.0.1:{port}"}}}},
        "exporters": {"otlp_grpc": onward},
        "service": {
            "pipelines": {"traces": pipeline, "metrics": pipeline},
            "telemetry": {"metrics": {"level": "none"}, "logs": {"level": "warn"}},
        },
    }
    with subprocess.Popen(["collector", "--config", f"yaml:{json.dumps(config)}"]) as process:
        try:
            eventually(lambda: listens(port))
            yield port
        finally:
            process.kill()
