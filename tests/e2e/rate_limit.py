"""A mock of Envoy's rate limit service, on its real gRPC protocol. Its one time window never ends."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
from envoy.service.ratelimit.v3 import rls_pb2, rls_pb2_grpc


class RateLimitService(rls_pb2_grpc.RateLimitServiceServicer):
    def __init__(self, config):
        self.config, self.spent, self.money = config, Counter(), Counter()
        self.server = grpc.server(ThreadPoolExecutor(1))
        rls_pb2_grpc.add_RateLimitServiceServicer_to_server(self, self.server)
        self.port = self.server.add_insecure_port("127.0.0.1:0")

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.server.stop(0).wait()

    def limit(self, entry):
        rules = {(rule["key"], rule.get("value")): rule["rate_limit"] for rule in self.config["descriptors"]}
        return (rules.get((entry.key, entry.value)) or rules[entry.key, None])["requests_per_unit"]

    def ShouldRateLimit(self, request, context):
        """As in the real service, a descriptor's own addend may be zero, and a count equal to the limit passes."""
        assert request.domain == self.config["domain"]
        is_over = False
        for descriptor in request.descriptors:
            (entry,) = descriptor.entries
            spent = {"team": self.spent, "team_microdollars": self.money}[entry.key]
            spent[entry.value] += descriptor.hits_addend.value if descriptor.HasField("hits_addend") else 1
            is_over |= spent[entry.value] > self.limit(entry)
        return rls_pb2.RateLimitResponse(overall_code="OVER_LIMIT" if is_over else "OK")
