# Pods labelled `toolgate: enabled` call http://api.anthropic.com, and their sidecar adds TLS.
# An application's own HTTPS is opaque to the sidecar, and so bypasses the filter.
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: anthropic, namespace: default}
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
metadata: {name: anthropic, namespace: default}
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
metadata: {name: anthropic, namespace: default}
spec:
  hosts: [api.anthropic.com]
  exportTo: ["."]
  http:
    - name: anthropic
      timeout: 3600s
      # Not after a timeout or a reset: the upstream may have billed that attempt.
      retries: {attempts: 3, retryOn: "connect-failure,refused-stream,502,503"}
      route:
        - destination: {host: api.anthropic.com, port: {number: 80}}
---
# The default of 1 MiB would turn a long conversation into a 413.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: {name: toolgate-body-limit, namespace: default}
spec:
  workloadSelector:
    labels: {toolgate: enabled}
  configPatches:
    - applyTo: LISTENER
      match: {context: SIDECAR_OUTBOUND, listener: {portNumber: 80}}
      patch:
        operation: MERGE
        value: {per_connection_buffer_limit_bytes: 335544320}
