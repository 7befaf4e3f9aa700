# The filter and all of its settings, for reloadable.yaml. This is no overlay: copy it into FILTER_FOLDER.
resources:
  - "@type": type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig
    name: toolgate
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
      config:
        failure_policy: FAIL_RELOAD
        vm_config:
          runtime: envoy.wasm.runtime.v8
          code: {local: {filename: toolgate.wasm}}
        configuration:
          "@type": type.googleapis.com/google.protobuf.Struct
          value:
            reask: {cluster: reask}
            # For the overlay `teams`, which charges nothing without `total`.
            filter_state: [dialect, outcome, model, forced, promise, reasks_answered, reask_status, input, output,
                           cache_read, cache_write, total, estimated, first_token_ms, upstream, model_id, error, tool,
                           cost_microdollars]
