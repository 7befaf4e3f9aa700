# Apply with mesh.yaml. From Istio 1.30, trafficextension.yaml can take its place.
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: {name: toolgate, namespace: istio-system}
spec:
  selector:
    matchLabels: {istio: ingressgateway}
  match:
    - {mode: CLIENT}
  url: oci://registry.example.com/toolgate:0.1.0  # where you pushed the image
  failStrategy: FAIL_RELOAD
  pluginConfig:
    # The filter sees every host on the gateway.
    hosts: [llm.example.com]
    # A re-ask skips the route, and so its rewrite.
    reask: {authority: api.anthropic.com}
