# Tells kustomize where the filter's image is named, so that `images` changes it, here and in your overlays.
images:
  - {kind: EnvoyExtensionPolicy, path: spec/wasm/code/image/url}
