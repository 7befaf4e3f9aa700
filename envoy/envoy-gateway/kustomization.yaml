apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - toolgate.yaml
configurations: [image-fields.yaml]
images:
  - name: registry.example.com/toolgate
    newName: registry.example.com/toolgate  # where you pushed the image
