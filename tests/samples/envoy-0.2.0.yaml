# toolgate in front of api.anthropic.com. With toolgate.wasm in the working directory:
#
#   envoy -c envoy.yaml
#
# For another upstream, change each api.anthropic.com, and prefix_rewrite if its API lies under a path.
# Or let scripts/configure do that, and merge in the files of overlays/: see docs/envoy.md.

# Keep this on loopback: whoever reaches it can read clients' keys and stop Envoy.
admin:
  address:
    socket_address: {address: 127.0.0.1, port_value: 9901}

static_resources:
  listeners:
    - name: clients
      address:
        socket_address: {address: 127.0.0.1, port_value: 10000}
      # Lets a shutdown close this listener alone, while re-asks go on.
      traffic_direction: INBOUND
      # Keep this small, and raise the route's limit instead: each refused upload can take this much memory.
      per_connection_buffer_limit_bytes: 1048576
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: clients
                use_remote_address: true
                skip_xff_append: true
                http2_protocol_options: {initial_stream_window_size: 1048576}
                request_headers_timeout: 30s
                # For the client's upload, not for the reply.
                request_timeout: 300s
                # A reply that is not streamed is silent until it is complete.
                stream_idle_timeout: 1800s
                access_log:
                  - name: stdout
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                      log_format:
                        text_format_source:
                          inline_string: >
                            %START_TIME% status=%RESPONSE_CODE% flags=%RESPONSE_FLAGS% ms=%DURATION%
                            request_id=%RESP(request-id)% %FILTER_STATE(wasm.toolgate:PLAIN)%
                http_filters:
                  # Holds a JSON reply's headers until its body is complete, so that toolgate can still answer with an
                  # error status. Streams flow as they come.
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
                            local: {filename: toolgate.wasm}
                        configuration:
                          "@type": type.googleapis.com/google.protobuf.Struct
                          # toolgate's settings.
                          value:
                            forcing:
                              rewrite: always
                              attempts: 3
                            # A re-ask skips the route, so it goes through the listener below, which has the same one.
                            reask: {cluster: reask}
                  # Sends nothing upstream until toolgate has accepted the body, and restores content-length.
                  - name: buffer
                    disabled: true
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                      max_request_bytes: 335544320
                  - &router
                    name: router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                      suppress_envoy_headers: true
                route_config: &routes
                  request_headers_to_remove: [x-envoy-external-address, x-forwarded-for]
                  virtual_hosts:
                    - name: upstream
                      domains: ["*"]
                      routes:
                        # One route for every dialect: toolgate rewrites the path, and Envoy then routes again.
                        - name: messages
                          match:
                            prefix: /
                            headers:
                              - name: ":path"
                                string_match:
                                  safe_regex:
                                    regex: '[^?]*/(messages(/count_tokens|/batches)?|chat/completions|responses(/input_tokens)?|models(/[^?]+)?)/*(\?.*)?'
                          # This holds for replies too.
                          request_body_buffer_limit: 335544320
                          typed_per_filter_config:
                            buffer:
                              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                              config:
                                "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.BufferPerRoute
                                buffer: {max_request_bytes: 335544320}
                          route: &to_upstream
                            cluster: upstream
                            host_rewrite_literal: api.anthropic.com
                            prefix_rewrite: /
                            timeout: 3600s
                            # Not after a timeout or a reset: the upstream may have billed that attempt.
                            retry_policy:
                              retry_on: connect-failure,refused-stream,reset-before-request,retriable-status-codes
                              retriable_status_codes: [502, 503, 529]
                              num_retries: 3
                              retry_back_off: {base_interval: 0.25s, max_interval: 4s}
                        # Files and batch results can be of any size, so they are not held.
                        - name: other
                          match: {prefix: /}
                          typed_per_filter_config:
                            hold-json:
                              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                              disabled: true
                          route: *to_upstream

    # Inside Envoy only: it opens no port.
    - name: reask
      internal_listener: {}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: reask
                http_filters: [*router]
                route_config: *routes

  clusters:
    - name: reask
      circuit_breakers: &roomy
        thresholds:
          - {max_connections: 16384, max_pending_requests: 16384, max_requests: 16384, max_retries: 1024}
      load_assignment:
        cluster_name: reask
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    envoy_internal_address: {server_listener_name: reask}

    - name: upstream
      type: LOGICAL_DNS
      dns_lookup_family: V4_PREFERRED
      connect_timeout: 10s
      circuit_breakers: *roomy
      # Keeps a connection through NAT while a long reply is being made.
      upstream_connection_options:
        tcp_keepalive: {keepalive_time: 60, keepalive_interval: 30}
      load_assignment:
        cluster_name: upstream
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: api.anthropic.com, port_value: 443}
      transport_socket:
        name: envoy.transport_sockets.tls
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
          sni: api.anthropic.com
          common_tls_context:
            tls_params: {tls_maximum_protocol_version: TLSv1_3}
            validation_context:
              trusted_ca: {filename: /etc/ssl/certs/ca-certificates.crt}
              match_typed_subject_alt_names:
                - {san_type: DNS, matcher: {exact: api.anthropic.com}}

bootstrap_extensions:
  - name: envoy.bootstrap.internal_listener
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.bootstrap.internal_listener.v3.InternalListener

# Turns the parts of toolgate's counter names into labels.
stats_config:
  stats_tags:
    - {tag_name: dialect, regex: '(dialect=\.=(.*?);\.;)'}
    - {tag_name: outcome, regex: '(outcome=\.=(.*?);\.;)'}
    - {tag_name: step, regex: '(step=\.=(.*?);\.;)'}
    - {tag_name: result, regex: '(result=\.=(.*?);\.;)'}
    - {tag_name: status, regex: '(status=\.=(.*?);\.;)'}
    - {tag_name: model, regex: '(model=\.=(.*?);\.;)'}
    - {tag_name: kind, regex: '(kind=\.=(.*?);\.;)'}

# The routes' regular expressions are longer than Envoy takes by default.
layered_runtime:
  layers:
    - name: toolgate
      static_layer: {re2.max_program_size.error_level: 1000}

overload_manager:
  resource_monitors:
    - name: envoy.resource_monitors.global_downstream_max_connections
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig
        max_active_downstream_connections: 16384
