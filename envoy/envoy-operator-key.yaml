# envoy.yaml, with Envoy holding the operator's key and checking the clients' own. List the clients' keys under
# `credentials`, put toolgate.wasm in the working directory, and run:
#
#   ANTHROPIC_API_KEY=... envoy -c envoy-operator-key.yaml
#
# Below is the output of `scripts/configure envoy/envoy.yaml operator-key`, whose sources have the comments.

admin:
  address:
    socket_address:
      address: "127.0.0.1"
      port_value: 9901
static_resources:
  listeners:
  - name: clients
    address:
      socket_address:
        address: "127.0.0.1"
        port_value: 10000
    traffic_direction: INBOUND
    per_connection_buffer_limit_bytes: 1048576
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: clients
          use_remote_address: true
          skip_xff_append: true
          http2_protocol_options:
            initial_stream_window_size: 1048576
          request_headers_timeout: "30s"
          request_timeout: "300s"
          stream_idle_timeout: "3600s"
          access_log:
          - name: stdout
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
              log_format:
                text_format_source:
                  inline_string: |
                    %START_TIME% status=%RESPONSE_CODE% flags=%RESPONSE_FLAGS% ms=%DURATION% request_id=%RESP(request-id)% %FILTER_STATE(wasm.toolgate:PLAIN)%
          http_filters:
          - name: hold-json
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
              default_source_code:
                inline_string: |
                  function envoy_on_response(reply)
                    if reply:headers():get("content-type") == "application/json" then reply:body() end
                  end
          - name: toolgate
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
              config:
                name: toolgate
                failure_policy: FAIL_RELOAD
                vm_config:
                  runtime: envoy.wasm.runtime.v8
                  code:
                    local:
                      filename: toolgate.wasm
                configuration:
                  "@type": type.googleapis.com/google.protobuf.Struct
                  value:
                    forcing:
                      rewrite: always
                      attempts: 3
                    reask:
                      cluster: reask
          - name: client-keys
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.api_key_auth.v3.ApiKeyAuth
              key_sources:
              - header: authorization
              - header: x-api-key
              - header: api-key
              credentials: []
          - name: known-headers
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
              clear_route_cache: false
              default_source_code:
                inline_string: |
                  local allowed = {}
                  for name in ([[
                    accept accept-encoding content-type content-length user-agent
                    x-forwarded-proto x-request-id traceparent tracestate b3 x-b3-traceid x-b3-spanid x-b3-parentspanid x-b3-sampled
                  ]]):gmatch("%S+") do allowed[name] = true end

                  -- Anthropic adds headers with new features. Those that name an account or a key are the operator's to set.
                  local function is_feature(name)
                    return name:find("^anthropic%-") and not name:find("%-id$") and not name:find("%-key$")
                  end

                  function envoy_on_request(request)
                    local others = {}
                    for name in pairs(request:headers()) do
                      if not (allowed[name] or is_feature(name)) and name:sub(1, 1) ~= ":" then table.insert(others, name) end
                    end
                    for _, name in ipairs(others) do request:headers():remove(name) end
                  end
          - name: buffer
            disabled: true
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
              max_request_bytes: 335544320
          - &id001
            name: router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
              suppress_envoy_headers: true
          route_config: &id002
            request_headers_to_remove:
            - x-envoy-external-address
            - x-forwarded-for
            virtual_hosts:
            - name: upstream
              domains:
              - "*"
              routes:
              - name: messages
                match:
                  prefix: "/"
                  headers:
                  - name: ":path"
                    string_match:
                      safe_regex:
                        regex: "(/v1/messages(/count_tokens)?|(/v1)?/+(chat/completions|responses(/input_tokens)?|models(/\\w[\\w.:@-]*)?)/*)(\\?.*)?"
                  - name: ":method"
                    string_match:
                      safe_regex:
                        regex: "GET|POST"
                request_body_buffer_limit: 335544320
                typed_per_filter_config:
                  buffer:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.BufferPerRoute
                      buffer:
                        max_request_bytes: 335544320
                route:
                  cluster: upstream
                  host_rewrite_literal: api.anthropic.com
                  prefix_rewrite: "/"
                  timeout: "3600s"
                  retry_policy:
                    retry_on: "connect-failure,refused-stream,reset-before-request,retriable-status-codes"
                    retriable_status_codes:
                    - 502
                    - 503
                    - 529
                    num_retries: 3
                    retry_back_off:
                      base_interval: "0.25s"
                      max_interval: "4s"
              response_headers_to_remove:
              - set-cookie
              - anthropic-organization-id
              - anthropic-workspace-id
  - name: reask
    internal_listener: {}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: reask
          http_filters:
          - name: known-headers
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
              clear_route_cache: false
              default_source_code:
                inline_string: |
                  local allowed = {}
                  for name in ([[
                    accept accept-encoding content-type content-length user-agent
                    x-forwarded-proto x-request-id traceparent tracestate b3 x-b3-traceid x-b3-spanid x-b3-parentspanid x-b3-sampled
                  ]]):gmatch("%S+") do allowed[name] = true end

                  -- Anthropic adds headers with new features. Those that name an account or a key are the operator's to set.
                  local function is_feature(name)
                    return name:find("^anthropic%-") and not name:find("%-id$") and not name:find("%-key$")
                  end

                  function envoy_on_request(request)
                    local others = {}
                    for name in pairs(request:headers()) do
                      if not (allowed[name] or is_feature(name)) and name:sub(1, 1) ~= ":" then table.insert(others, name) end
                    end
                    for _, name in ipairs(others) do request:headers():remove(name) end
                  end
          - *id001
          route_config: *id002
  clusters:
  - name: reask
    circuit_breakers: &id003
      thresholds:
      - max_connections: 16384
        max_pending_requests: 16384
        max_requests: 16384
        max_retries: 1024
    load_assignment:
      cluster_name: reask
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              envoy_internal_address:
                server_listener_name: reask
  - name: upstream
    type: LOGICAL_DNS
    dns_lookup_family: V4_PREFERRED
    connect_timeout: "10s"
    circuit_breakers: *id003
    upstream_connection_options:
      tcp_keepalive:
        keepalive_time: 60
        keepalive_interval: 30
    load_assignment:
      cluster_name: upstream
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: api.anthropic.com
                port_value: 443
    transport_socket:
      name: envoy.transport_sockets.tls
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
        sni: api.anthropic.com
        common_tls_context:
          tls_params:
            tls_maximum_protocol_version: TLSv1_3
          validation_context:
            trusted_ca:
              filename: "/etc/ssl/certs/ca-certificates.crt"
            match_typed_subject_alt_names:
            - san_type: DNS
              matcher:
                exact: api.anthropic.com
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config:
          http_protocol_options: {}
        http_filters:
        - name: credential
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.credential_injector.v3.CredentialInjector
            overwrite: true
            credential:
              name: generic
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.http.injected_credentials.generic.v3.Generic
                header: x-api-key
                credential:
                  name: operator-key
        - name: codec
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
  secrets:
  - name: operator-key
    generic_secret:
      secret:
        environment_variable: ANTHROPIC_API_KEY
bootstrap_extensions:
- name: envoy.bootstrap.internal_listener
  typed_config:
    "@type": type.googleapis.com/envoy.extensions.bootstrap.internal_listener.v3.InternalListener
stats_config:
  stats_tags:
  - tag_name: dialect
    regex: "(dialect=\\.=(.*?);\\.;)"
  - tag_name: outcome
    regex: "(outcome=\\.=(.*?);\\.;)"
  - tag_name: step
    regex: "(step=\\.=(.*?);\\.;)"
  - tag_name: result
    regex: "(result=\\.=(.*?);\\.;)"
  - tag_name: status
    regex: "(status=\\.=(.*?);\\.;)"
  - tag_name: model
    regex: "(model=\\.=(.*?);\\.;)"
  - tag_name: kind
    regex: "(kind=\\.=(.*?);\\.;)"
layered_runtime:
  layers:
  - name: toolgate
    static_layer:
      re2.max_program_size.error_level: 1000
overload_manager:
  resource_monitors:
  - name: envoy.resource_monitors.global_downstream_max_connections
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig
      max_active_downstream_connections: 16384
