# Apply with mesh.yaml, in place of wasmplugin.yaml. Needs Istio 1.30 or later.
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata: {name: toolgate, namespace: istio-system}
spec:
  selector:
    matchLabels: {istio: ingressgateway}
  match:
    - {mode: CLIENT}
  wasm:
    url: oci://registry.example.com/toolgate:0.1.0  # where you pushed the image
    failStrategy: FAIL_RELOAD
    pluginConfig:
      # The filter sees every host on the gateway.
      hosts: [llm.example.com]
      # A re-ask skips the route, and so its rewrite.
      reask: {authority: api.anthropic.com}
