# Each client in CLIENT_KEYS is a team, with a budget of tokens, counters of its own, and its name in a JSON log.
# The budgets are kept by Envoy's rate limit service at RATE_LIMIT_HOST and RATE_LIMIT_PORT: ../recipes/ratelimit.yaml
# is its configuration.
# scripts/configure adds the fields that are read here to the setting `filter_state`.
#
# A request is charged when it ends, for its input, cache reads and writes, and output, re-asks included. So requests
# that are already running can overshoot. A client that leaves is charged an estimate of its input and of what had
# streamed. If you edit the result, keep `total` in `filter_state`: without it nothing is charged.
#
# The counters are envoy_team_input_tokens, and the same for output, cache_read and cache_write, by team and model. On
# Envoy 1.36, use ../recipes/no-team-counters.yaml. The log has `team`, and toolgate's fields as strings.
include: [client-keys]

clients:
  http_filters:
    # This overwrites a header of that name from the client.
    - name: client-keys
      typed_config:
        forwarding: {header: x-team}
    # The name is needed when the reply ends, and the header does not go upstream.
    - name: team
      before: known-headers
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.header_to_metadata.v3.Config
        request_rules:
          - header: x-team
            on_header_present: {metadata_namespace: toolgate, key: team}
    - name: budget
      before: buffer
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
        domain: toolgate
        timeout: 1s
        # Nothing is spent unchecked: while the service is down, requests get a 503. `false` lets them through.
        failure_mode_deny: true
        status_on_error: {code: ServiceUnavailable}
        rate_limit_service:
          transport_api_version: V3
          grpc_service: {envoy_grpc: {cluster_name: rate-limit}}

  access_log:
    - name: stdout
      typed_config:
        log_format:
          text_format_source: null
          json_format:
            time: "%START_TIME%"
            status: "%RESPONSE_CODE%"
            flags: "%RESPONSE_FLAGS%"
            ms: "%DURATION%"
            request_id: "%RESP(request-id)%"
            team: "%DYNAMIC_METADATA(toolgate:team)%"
            dialect: "%FILTER_STATE(wasm.toolgate.dialect:PLAIN)%"
            outcome: "%FILTER_STATE(wasm.toolgate.outcome:PLAIN)%"
            model: "%FILTER_STATE(wasm.toolgate.model:PLAIN)%"
            upstream: "%FILTER_STATE(wasm.toolgate.upstream:PLAIN)%"
            model_id: "%FILTER_STATE(wasm.toolgate.model_id:PLAIN)%"
            error: "%FILTER_STATE(wasm.toolgate.error:PLAIN)%"
            tool: "%FILTER_STATE(wasm.toolgate.tool:PLAIN)%"
            forced: "%FILTER_STATE(wasm.toolgate.forced:PLAIN)%"
            promise: "%FILTER_STATE(wasm.toolgate.promise:PLAIN)%"
            reasks_answered: "%FILTER_STATE(wasm.toolgate.reasks_answered:PLAIN)%"
            reask_status: "%FILTER_STATE(wasm.toolgate.reask_status:PLAIN)%"
            input: &input "%FILTER_STATE(wasm.toolgate.input:PLAIN)%"
            output: &output "%FILTER_STATE(wasm.toolgate.output:PLAIN)%"
            cache_read: &cache-read "%FILTER_STATE(wasm.toolgate.cache_read:PLAIN)%"
            cache_write: &cache-write "%FILTER_STATE(wasm.toolgate.cache_write:PLAIN)%"
            total: "%FILTER_STATE(wasm.toolgate.total:PLAIN)%"
            cost_microdollars: "%FILTER_STATE(wasm.toolgate.cost_microdollars:PLAIN)%"
            estimated: "%FILTER_STATE(wasm.toolgate.estimated:PLAIN)%"
            first_token_ms: "%FILTER_STATE(wasm.toolgate.first_token_ms:PLAIN)%"
    # Gives envoy_team_input_tokens{team, model} and three more. Envoy 1.36 lacks this logger.
    - name: team-counters
      # A request with no valid key has no team.
      filter:
        metadata_filter:
          matcher: {filter: toolgate, path: [{key: team}], value: {present_match: true}}
          match_if_key_not_found: false
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.access_loggers.stats.v3.Config
        # Envoy 1.40 warns of this field, but 1.37 and 1.38 lack `stats_scope`, which replaces it.
        stat_prefix: team
        counters:
          - stat:
              name: input_tokens
              tags: &tags
                - {name: team, value_format: "%DYNAMIC_METADATA(toolgate:team)%"}
                - {name: model, value_format: "%FILTER_STATE(wasm.toolgate.model:PLAIN)%"}
            value_format: *input
          - {stat: {name: output_tokens, tags: *tags}, value_format: *output}
          - {stat: {name: cache_read_tokens, tags: *tags}, value_format: *cache-read}
          - {stat: {name: cache_write_tokens, tags: *tags}, value_format: *cache-write}

host:
  typed_per_filter_config:
    budget:
      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimitPerRoute
      rate_limits:
        # Before the request: asks whether the team is over its budget, and charges nothing.
        - actions: &team
            - metadata:
                descriptor_key: team
                metadata_key: {key: toolgate, path: [{key: team}]}
          hits_addend: {number: 0}
        # After the reply, or when the client leaves: charges the tokens, re-asks included.
        - actions: *team
          hits_addend: {format: "%FILTER_STATE(wasm.toolgate.total:PLAIN)%"}
          apply_on_stream_done: true

envoy:
  static_resources:
    clusters:
      - name: rate-limit
        type: STRICT_DNS
        dns_lookup_family: V4_PREFERRED
        typed_extension_protocol_options:
          envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
            "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
            explicit_http_config: {http2_protocol_options: {}}
        load_assignment:
          cluster_name: rate-limit
          endpoints:
            - lb_endpoints:
                - endpoint:
                    address:
                      socket_address: {address: "${RATE_LIMIT_HOST}", port_value: "${RATE_LIMIT_PORT}"}
