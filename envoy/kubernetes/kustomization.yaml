apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: toolgate
resources:
  - toolgate.yaml
images:
  - name: registry.example.com/envoy-toolgate
    newName: registry.example.com/envoy-toolgate  # where you pushed the image
# The image's variables: see docs/envoy.md. A change renames the ConfigMap, which replaces the pods.
configMapGenerator:
  - name: toolgate
    literals:
      - UPSTREAM=https://api.anthropic.com
      # With two workers, these three sizes fit the container's limit of 1 GiB: see docs/operations.md.
      - "SETTINGS={max_request_bytes: 33554432, max_buffered_bytes: 67108864, reask: {memory_bytes: 33554432}}"
