# Clients call llm.example.com on a Gateway named `eg`, with their own keys.
# A Backend needs `extensionApis.enableBackend: true` in Envoy Gateway's own configuration.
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
  wasm:
    - name: toolgate
      code:
        type: Image
        image: {url: "registry.example.com/toolgate:0.1.0"}  # where you pushed the image
      failOpen: false
      config:
        hosts: [llm.example.com]
        # A re-ask skips the route, and so its rewrite.
        reask: {authority: api.anthropic.com}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: {name: toolgate, namespace: default}
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: toolgate}
  timeout:
    tcp: {connectTimeout: 10s}
    # A reply that is not streamed is silent until it is complete.
    http: {streamIdleTimeout: 1800s}
  # Not after a timeout or a reset: the upstream may have billed that attempt.
  retry:
    numRetries: 3
    retryOn:
      triggers: [connect-failure, refused-stream, retriable-status-codes]
      httpStatusCodes: [502, 503, 529]
    perRetry:
      backOff: {baseInterval: 250ms, maxInterval: 4s}
---
# The defaults of 32 KiB, and 64 KiB for HTTP/2, would turn most conversations into a 413.
# A Gateway takes one such policy: if it has one, add these fields to it.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata: {name: toolgate, namespace: default}
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: Gateway, name: eg}
  connection: {bufferLimit: 320Mi}
  http2: {initialStreamWindowSize: 320Mi}
