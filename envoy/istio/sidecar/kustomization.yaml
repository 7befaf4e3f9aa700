apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - mesh.yaml
  - wasmplugin.yaml  # or, from Istio 1.30, trafficextension.yaml.example
configurations: [image-fields.yaml]
images:
  - name: oci://registry.example.com/toolgate
    newName: oci://registry.example.com/toolgate  # where you pushed the image
