# Tells kustomize where the filter's image is named, so that `images` changes it, here and in your overlays.
images:
  - {kind: WasmPlugin, path: spec/url}
  - {kind: TrafficExtension, path: spec/wasm/url}
