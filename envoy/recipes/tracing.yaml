# An overlay that sends traces to Zipkin at ZIPKIN_HOST and ZIPKIN_PORT, with a span for each re-ask. It does not go
# with the overlay `opentelemetry`.
#
# A re-ask keeps the request's x-request-id, and the trace context that arrived with it. But Envoy writes the headers of
# a trace that it starts itself only after toolgate has seen them, so this overlay writes them early.
clients:
  tracing: &tracing
    provider:
      name: zipkin
      typed_config:
        "@type": type.googleapis.com/envoy.config.trace.v3.ZipkinConfig
        collector_cluster: zipkin
        collector_endpoint: /api/v2/spans
        collector_endpoint_version: HTTP_JSON
        shared_span_context: false
  http_filters:
    - name: trace-headers
      before: toolgate
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
        mutations:
          request_mutations:
            - append: {header: {key: x-b3-traceid, value: "%TRACE_ID%"}, append_action: ADD_IF_ABSENT}
            # Zipkin's first span has the trace's id.
            - append: {header: {key: x-b3-spanid, value: "%TRACE_ID%"}, append_action: ADD_IF_ABSENT}
reask:
  tracing: *tracing
envoy:
  static_resources:
    clusters:
      - name: zipkin
        type: STRICT_DNS
        load_assignment:
          cluster_name: zipkin
          endpoints:
            - lb_endpoints: [{endpoint: {address: {socket_address: {address: "${ZIPKIN_HOST}", port_value: "${ZIPKIN_PORT}"}}}}]
