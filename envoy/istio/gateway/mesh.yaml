# Clients call https://llm.example.com on Istio's ingress gateway, with their own keys.
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {name: toolgate, namespace: istio-system}
spec:
  selector: {istio: ingressgateway}
  servers:
    - hosts: [llm.example.com]
      port: {number: 443, name: https, protocol: HTTPS}
      tls: {mode: SIMPLE, credentialName: llm-example-com}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: anthropic, namespace: istio-system}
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
metadata: {name: anthropic, namespace: istio-system}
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
metadata: {name: toolgate, namespace: istio-system}
spec:
  hosts: [llm.example.com]
  gateways: [toolgate]
  http:
    - name: anthropic
      rewrite: {authority: api.anthropic.com}
      timeout: 3600s
      # Not after a timeout or a reset: the upstream may have billed that attempt.
      retries: {attempts: 3, retryOn: "connect-failure,refused-stream,502,503"}
      route:
        - destination: {host: api.anthropic.com, port: {number: 80}}
---
# The default of 1 MiB would turn a long conversation into a 413.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: {name: toolgate-body-limit, namespace: istio-system}
spec:
  workloadSelector:
    labels: {istio: ingressgateway}
  configPatches:
    - applyTo: LISTENER
      match: {context: GATEWAY}
      patch:
        operation: MERGE
        value: {per_connection_buffer_limit_bytes: 335544320}
    # An HTTP/2 stream has a limit of its own.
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
            http2_protocol_options: {initial_stream_window_size: 335544320}
