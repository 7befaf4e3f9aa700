# Loads the filter. From Istio 1.30, trafficextension.yaml.example can take its place.
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: {name: toolgate, namespace: default}
spec:
  selector:
    matchLabels: {toolgate: enabled}
  match:
    - {mode: CLIENT, ports: [{number: 80}]}
  url: oci://registry.example.com/toolgate:0.3.0
  # imagePullSecret: registry-login  # if the registry needs one
  failStrategy: FAIL_RELOAD
  pluginConfig:
    # The filter sees every host on port 80.
    hosts: [api.anthropic.com]
    # With two workers, these three sizes fit the proxy's limit of 1 GiB: see docs/operations.md.
    max_request_bytes: 33554432
    max_buffered_bytes: 67108864
    reask:
      memory_bytes: 33554432
      # A re-ask skips the route, so it needs the client's key.
      headers: [authorization, x-api-key]
