# Sends traces and metrics to an OpenTelemetry collector at OTEL_HOST and OTEL_PORT, by OTLP over gRPC, without TLS.
# The names are those of the OpenTelemetry semantic conventions for generative AI. It needs Envoy 1.40.
# scripts/configure adds the fields that are read here with FILTER_STATE to the setting `filter_state`.
#
# A request's span has gen_ai.operation.name, gen_ai.request.model, error.type, and under gen_ai.usage the tokens of all
# attempts, unless its connection broke. gen_ai.provider.name is set only for Anthropic, OpenAI, Bedrock and Vertex AI.
# Each re-ask is a child span, whether or not the client sent `traceparent`. The histograms
# gen_ai.server.request.duration and gen_ai.server.time_to_first_token are in seconds. This overlay does not go with
# ../recipes/tracing.yaml.
clients:
  tracing:
    provider: &tracer
      name: opentelemetry
      typed_config:
        "@type": type.googleapis.com/envoy.config.trace.v3.OpenTelemetryConfig
        service_name: toolgate
        grpc_service: &collector {envoy_grpc: {cluster_name: opentelemetry}}
    # The attributes of a request's span. Envoy leaves out those that are empty.
    custom_tags:
      - tag: gen_ai.operation.name
        value: >-
          %CEL(filter_state['wasm.toolgate.dialect'] in [b'messages', b'chat', b'responses'] ? 'chat' : '')%
      # The provider is told by the upstream's TLS server name. Any other upstream gets none, as many servers
      # speak these APIs.
      - tag: gen_ai.provider.name
        value: &provider >-
          %CEL(upstream.server_name == 'api.anthropic.com' ? 'anthropic'
          : upstream.server_name == 'api.openai.com' ? 'openai'
          : upstream.server_name.startsWith('bedrock-') ? 'aws.bedrock'
          : upstream.server_name.contains('aiplatform.') ? 'gcp.vertex_ai'
          : '')%
      - {tag: gen_ai.request.model, value: "%FILTER_STATE(wasm.toolgate.model_id:PLAIN)%"}
      # The tokens include those of re-asks, and the input includes the cache's.
      - tag: gen_ai.usage.input_tokens
        value: "%FILTER_STATE(wasm.toolgate.all_input:PLAIN)%"
        value_type: INT
      - tag: gen_ai.usage.output_tokens
        value: "%FILTER_STATE(wasm.toolgate.output:PLAIN)%"
        value_type: INT
      - tag: gen_ai.usage.cache_read.input_tokens
        value: "%FILTER_STATE(wasm.toolgate.cache_read:PLAIN)%"
        value_type: INT
      - tag: gen_ai.usage.cache_write.input_tokens
        value: "%FILTER_STATE(wasm.toolgate.cache_write:PLAIN)%"
        value_type: INT
      # toolgate's code for the error. If a connection breaks, the span ends before toolgate has published its report,
      # so Envoy's own reason stands in.
      - tag: error.type
        value: >-
          %FILTER_STATE(wasm.toolgate.error:PLAIN)%%CEL('wasm.toolgate.outcome' in filter_state
          || response.code_details == 'via_upstream' ? '' : response.code_details)%
      # The CEL and Lua of this file read these three fields too, so keep them.
      - {tag: toolgate.dialect, value: "%FILTER_STATE(wasm.toolgate.dialect:PLAIN)%"}
      - {tag: toolgate.outcome, value: "%FILTER_STATE(wasm.toolgate.outcome:PLAIN)%"}
      - tag: toolgate.first_token_ms
        value: "%FILTER_STATE(wasm.toolgate.first_token_ms:PLAIN)%"
        value_type: INT

  http_filters:
    # Writes the request's own span into `traceparent`, so that a re-ask becomes its child. Envoy would do so only after
    # toolgate has copied the headers. The last part says whether the trace is recorded: it is if Envoy chose so,
    # which it notes in the third group of the request's id, and the client's `traceparent` does not say otherwise.
    - name: traceparent
      before: toolgate
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
        mutations:
          request_mutations:
            - append:
                append_action: OVERWRITE_IF_EXISTS_OR_ADD
                header:
                  key: traceparent
                  value: >-
                    00-%TRACE_ID%-%SPAN_ID%-%CEL(request.id.matches('^[0-9a-f]+-[0-9a-f]+-[9ab]')
                    && !('traceparent' in request.headers && request.headers['traceparent'].matches('[02468ace]$'))
                    ? '01' : '00')%
    # Turns a stream's time to its first token into seconds, which the logger below cannot do.
    - name: first-token-seconds
      before: toolgate
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
        default_source_code:
          inline_string: |
            function envoy_on_response(reply)
              if not (reply:headers():get("content-type") or ""):find("^text/event%-stream") then return end
              -- toolgate publishes its fields when the stream ends. Waiting for that holds nothing back.
              for _ in reply:bodyChunks() do end
              local ms = reply:streamInfo():filterState():get("wasm.toolgate.first_token_ms")
              if ms then reply:streamInfo():dynamicMetadata():set("toolgate", "first_token_seconds", ms / 1000) end
            end

  # Each of these loggers makes a histogram. `Percent` is the only unit in which Envoy keeps fractions, and it is not
  # sent to the collector.
  access_log:
    - name: request-duration
      # Only requests for a model's reply, so not token counts, batches, files or lists of models.
      filter:
        extension_filter:
          name: cel
          typed_config:
            "@type": &cel type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter
            expression: "filter_state['wasm.toolgate.dialect'] in [b'messages', b'chat', b'responses']"
      typed_config:
        "@type": &stats type.googleapis.com/envoy.extensions.access_loggers.stats.v3.Config
        stats_scope: {prefix: gen_ai}
        histograms:
          - unit: Percent
            value_format: >-
              %CEL(double(request.duration.getSeconds()) + double(request.duration.getMilliseconds()) / 1000.0)%
            stat:
              name: server.request.duration
              # No label may come from a client's text, or clients could make series without limit. So the model is its
              # name in the model table, and the error is the request's outcome.
              tags:
                - &operation-label {name: gen_ai.operation.name, value_format: chat}
                - &model-label
                  name: gen_ai.request.model
                  value_format: "%FILTER_STATE(wasm.toolgate.model:PLAIN)%"
                  # Leaves out a label that has no value, and the error of a request whose outcome is `ok`.
                  rules: &omissions
                    matcher_tree:
                      input:
                        name: label
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.matching.common_inputs.stats.v3.StatTagValueInput
                      exact_match_map:
                        map:
                          "": &leave-out
                            action:
                              name: leave-out
                              typed_config:
                                "@type": type.googleapis.com/envoy.extensions.matching.actions.transform_stat.v3.TransformStat
                                drop_tag: {}
                          "-": *leave-out
                          ok: *leave-out
                - &provider-label {name: gen_ai.provider.name, value_format: *provider, rules: *omissions}
                - {name: error.type, value_format: "%FILTER_STATE(wasm.toolgate.outcome:PLAIN)%", rules: *omissions}
    - name: time-to-first-token
      # Only streams that had content and succeeded, as the conventions ask.
      filter:
        extension_filter:
          name: cel
          typed_config:
            "@type": *cel
            expression: >-
              'first_token_seconds' in metadata.filter_metadata['toolgate']
              && filter_state['wasm.toolgate.outcome'] == b'ok'
      typed_config:
        "@type": *stats
        stats_scope: {prefix: gen_ai}
        histograms:
          - unit: Percent
            value_format: "%DYNAMIC_METADATA(toolgate:first_token_seconds)%"
            stat:
              name: server.time_to_first_token
              tags: [*operation-label, *model-label, *provider-label]

# Gives each re-ask a span. It has no tokens, since the request's span counts them.
reask:
  tracing:
    provider: *tracer
    operation: re-ask

envoy:
  # This sends Envoy's other metrics and toolgate's counters too.
  stats_sinks:
    - name: opentelemetry
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.stat_sinks.open_telemetry.v3.SinkConfig
        grpc_service: *collector
        resource_detectors:
          - name: service-name
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.tracers.opentelemetry.resource_detectors.v3.StaticConfigResourceDetectorConfig
              attributes: {service.name: toolgate}
  stats_config:
    # The conventions' buckets, in seconds.
    histogram_bucket_settings:
      - match: {prefix: gen_ai.server.request.duration}
        buckets: [0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92]
      - match: {prefix: gen_ai.server.time_to_first_token}
        buckets: [0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 7.5, 10.0]
  static_resources:
    clusters:
      - name: opentelemetry
        type: STRICT_DNS
        dns_lookup_family: V4_PREFERRED
        typed_extension_protocol_options:
          envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
            "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
            explicit_http_config: {http2_protocol_options: {}}
        load_assignment:
          cluster_name: opentelemetry
          endpoints:
            - lb_endpoints:
                - endpoint:
                    address:
                      socket_address: {address: "${OTEL_HOST}", port_value: "${OTEL_PORT}"}
