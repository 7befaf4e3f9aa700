# Loads the filter. From Istio 1.30, trafficextension.yaml.example can take its place.
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: {name: toolgate, namespace: toolgate}
spec:
  selector:
    matchLabels: {istio: toolgate}
  match:
    - {mode: CLIENT}
  url: oci://registry.example.com/toolgate:0.3.0
  # imagePullSecret: registry-login  # if the registry needs one
  failStrategy: FAIL_RELOAD
  pluginConfig:
    hosts: [llm.example.com]
    # With two workers, these three sizes fit the proxy's limit of 1 GiB: see docs/operations.md.
    max_request_bytes: 33554432
    max_buffered_bytes: 67108864
    reask:
      memory_bytes: 33554432
      # A re-ask skips the route, so it needs the client's key and the upstream's name.
      headers: [authorization, x-api-key]
      authority: api.anthropic.com
