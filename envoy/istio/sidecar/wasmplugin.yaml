# Apply with mesh.yaml. From Istio 1.30, trafficextension.yaml can take its place.
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: {name: toolgate, namespace: default}
spec:
  selector:
    matchLabels: {toolgate: enabled}
  match:
    - {mode: CLIENT, ports: [{number: 80}]}
  url: oci://registry.example.com/toolgate:0.1.0  # where you pushed the image
  failStrategy: FAIL_RELOAD
  pluginConfig:
    # The filter sees every host on port 80.
    hosts: [api.anthropic.com]
