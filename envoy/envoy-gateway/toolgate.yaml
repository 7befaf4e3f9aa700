# Clients call llm.example.com on a Gateway named `eg`, with their own keys.
# Envoy Gateway's own configuration needs `extensionApis: {enableBackend: true, enableLua: true}`.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: Backend
metadata: {name: anthropic, namespace: default}
spec:
  endpoints:
    - fqdn: {hostname: api.anthropic.com, port: 443}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: anthropic, namespace: default}
spec:
  targetRefs:
    - {group: gateway.envoyproxy.io, kind: Backend, name: anthropic}
  validation: {wellKnownCACertificates: System, hostname: api.anthropic.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: toolgate, namespace: default}
spec:
  parentRefs: [{name: eg}]
  hostnames: [llm.example.com]
  rules:
    - filters:
        - {type: URLRewrite, urlRewrite: {hostname: api.anthropic.com}}
      # The default is 15 s for the whole reply.
      timeouts: {request: 3600s}
      backendRefs:
        - {group: gateway.envoyproxy.io, kind: Backend, name: anthropic}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyExtensionPolicy
metadata: {name: toolgate, namespace: default}
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: toolgate}
  # Holds a JSON reply's headers until its body is complete, so that toolgate can still answer with an error status.
  lua:
    - type: Inline
      inline: |
        function envoy_on_response(reply)
          if reply:headers():get("content-type") == "application/json" then reply:body() end
        end
  wasm:
    - name: toolgate
      code:
        type: Image
        image: {url: "registry.example.com/toolgate:0.3.0"}
      failOpen: false
      config:
        hosts: [llm.example.com]
        # With two workers, these three sizes fit the limit of 1 GiB below: see docs/operations.md.
        max_request_bytes: 33554432
        max_buffered_bytes: 67108864
        reask:
          memory_bytes: 33554432
          # A re-ask skips the route, so it needs the client's key and the upstream's name.
          headers: [authorization, x-api-key]
          authority: api.anthropic.com
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: {name: toolgate, namespace: default}
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: toolgate}
  # The default of 32 KiB would turn most conversations into a 413. This holds for replies too.
  requestBuffer: {limit: 68Mi}
  timeout:
    tcp: {connectTimeout: 10s}
    # A reply that is not streamed is silent until it is complete.
    http: {streamIdleTimeout: 3600s}
  # Not after a timeout or a reset: the upstream may have billed that attempt.
  retry:
    numRetries: 3
    retryOn:
      triggers: [connect-failure, refused-stream, retriable-status-codes]
      httpStatusCodes: [502, 503, 529]
    perRetry:
      backOff: {baseInterval: 250ms, maxInterval: 4s}
---
# A Gateway takes one such policy: if it has one, add these fields to it.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata: {name: toolgate, namespace: default}
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: Gateway, name: eg}
  # Enough for fast uploads. Keep these small: each refused upload can take this much memory.
  connection: {bufferLimit: 1Mi}
  http2: {initialStreamWindowSize: 1Mi}
  # For the client's upload, not for the reply.
  timeout:
    http: {requestReceivedTimeout: 300s}
---
# Name this in the Gateway's infrastructure.parametersRef, or add its fields to the EnvoyProxy that it has.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: {name: toolgate, namespace: default}
spec:
  concurrency: 2
  # So that toolgate can refuse a request before all of it has been buffered.
  filterOrder:
    - {name: envoy.filters.http.buffer, after: envoy.filters.http.wasm}
  # How long running streams have to finish. The default is 60 s.
  shutdown: {drainTimeout: 600s}
  provider:
    type: Kubernetes
    kubernetes:
      envoyDeployment:
        container:
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
  telemetry:
    accessLog:
      settings:
        - format:
            type: JSON
            json:
              time: "%START_TIME%"
              host: "%REQ(:authority)%"
              status: "%RESPONSE_CODE%"
              flags: "%RESPONSE_FLAGS%"
              ms: "%DURATION%"
              request_id: "%RESP(request-id)%"
              team: "%REQ(x-team)%"  # with teams.yaml.example
              toolgate: "%FILTER_STATE(wasm.toolgate:PLAIN)%"
          sinks: [{type: File, file: {path: /dev/stdout}}]
  # Turns the parts of toolgate's counter names into labels.
  bootstrap:
    type: Merge
    value: |
      stats_config:
        stats_tags:
          - {tag_name: dialect, regex: '(dialect=\.=(.*?);\.;)'}
          - {tag_name: outcome, regex: '(outcome=\.=(.*?);\.;)'}
          - {tag_name: step, regex: '(step=\.=(.*?);\.;)'}
          - {tag_name: result, regex: '(result=\.=(.*?);\.;)'}
          - {tag_name: status, regex: '(status=\.=(.*?);\.;)'}
          - {tag_name: model, regex: '(model=\.=(.*?);\.;)'}
          - {tag_name: kind, regex: '(kind=\.=(.*?);\.;)'}
