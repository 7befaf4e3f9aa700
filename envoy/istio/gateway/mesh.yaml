# Clients call https://llm.example.com on the gateway of gateway.yaml, with their own keys.
#
# Istio prints a warning for every EnvoyFilter that is applied. Keep this one: without it a request over 1 MiB gets a
# 413, and a broken promise is an empty 200. The route does not retry a 529.
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {name: toolgate, namespace: toolgate}
spec:
  selector: {istio: toolgate}
  servers:
    - hosts: [llm.example.com]
      port: {number: 443, name: https, protocol: HTTPS}
      tls: {mode: SIMPLE, credentialName: llm-example-com}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: anthropic, namespace: toolgate}
spec:
  hosts: [api.anthropic.com]
  exportTo: ["."]
  location: MESH_EXTERNAL
  resolution: DNS
  ports:
    - {number: 80, name: http, protocol: HTTP, targetPort: 443}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: anthropic, namespace: toolgate}
spec:
  host: api.anthropic.com
  exportTo: ["."]
  trafficPolicy:
    connectionPool:
      tcp: {connectTimeout: 10s}
    tls:
      mode: SIMPLE
      sni: api.anthropic.com
      subjectAltNames: [api.anthropic.com]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: toolgate, namespace: toolgate}
spec:
  hosts: [llm.example.com]
  gateways: [toolgate]
  http:
    - name: toolgate
      rewrite: {authority: api.anthropic.com}
      headers:
        request:
          remove: [x-envoy-peer-metadata, x-envoy-peer-metadata-id]
      timeout: 3600s
      # Not after a timeout or a reset: the upstream may have billed that attempt.
      retries: {attempts: 3, retryOn: "connect-failure,refused-stream,502,503"}
      route:
        - destination: {host: api.anthropic.com, port: {number: 80}}
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: {name: toolgate-body-limit, namespace: toolgate}
spec:
  workloadSelector:
    labels: {istio: toolgate}
  configPatches:
    # Holds a JSON reply's headers until its body is complete, so that toolgate can still answer with an error status.
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter: {name: envoy.filters.network.http_connection_manager}
      patch:
        operation: INSERT_FIRST
        value:
          name: hold-json
          disabled: true
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
    # Only on toolgate's route: other hosts' replies are not held.
    - applyTo: HTTP_ROUTE
      match:
        context: GATEWAY
        routeConfiguration: {vhost: {route: {name: toolgate}}}
      patch:
        operation: MERGE
        value:
          # The default of 1 MiB would turn a long conversation into a 413. This holds for replies too.
          request_body_buffer_limit: 71303168
          typed_per_filter_config:
            hold-json:
              "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.LuaPerRoute
              source_code:
                inline_string: |
                  function envoy_on_response(reply)
                    if reply:headers():get("content-type") == "application/json" then reply:body() end
                  end
    - applyTo: NETWORK_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter: {name: envoy.filters.network.http_connection_manager}
      patch:
        operation: MERGE
        value:
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            http2_protocol_options: {initial_stream_window_size: 1048576}
            # For the client's upload, not for the reply.
            request_timeout: 300s
