# Apply with mesh.yaml, in place of wasmplugin.yaml. Needs Istio 1.30 or later.
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata: {name: toolgate, namespace: default}
spec:
  selector:
    matchLabels: {toolgate: enabled}
  match:
    - {mode: CLIENT, ports: [{number: 80}]}
  wasm:
    url: oci://registry.example.com/toolgate:0.1.0  # where you pushed the image
    failStrategy: FAIL_RELOAD
    pluginConfig:
      # The filter sees every host on port 80.
      hosts: [api.anthropic.com]
