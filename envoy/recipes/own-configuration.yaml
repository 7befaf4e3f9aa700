# toolgate in an Envoy configuration of your own. This is no overlay: copy its parts into your HttpConnectionManager.
# `anthropic` is a cluster for api.anthropic.com with TLS, like `upstream` in ../envoy.yaml. Clients send their own
# keys.
#
# Both filters are off, except on the route that turns them on. On every route, toolgate would translate other vendors'
# requests too, and hold-json would hold every API's JSON.
#
# ../envoy.yaml has three more parts that you may want:
#
#   - the buffer filter, after toolgate: without it a refused request has been half sent, and bodies go chunked;
#   - retry_policy, which repeats only what cannot have been billed;
#   - stats_tags, which turn counter names into labels.
http_filters:  # ahead of the router
  # Keeps a JSON reply's 200 back until toolgate has checked the body, so it stands ahead of toolgate. Without it, a
  # reply that fails the check is a broken connection, which SDKs retry, and Envoy's log names the missing filter.
  - name: hold-json
    disabled: true
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
      default_source_code:
        inline_string: |
          function envoy_on_response(reply)
            if reply:headers():get("content-type") == "application/json" then reply:body() end
          end
  - name: toolgate
    disabled: true
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
      config:
        failure_policy: FAIL_RELOAD
        vm_config: {runtime: envoy.wasm.runtime.v8, code: {local: {filename: toolgate.wasm}}}
        configuration:
          "@type": type.googleapis.com/google.protobuf.Struct
          # A re-ask skips the route's host_rewrite_literal. For another upstream, or a key that the route adds, see
          # "The re-ask's route" in docs/envoy.md.
          value: {reask: {authority: api.anthropic.com}}
route_config:
  virtual_hosts:
    - name: llm
      domains: [llm.example.com]
      routes:
        # One route must match the path before and after toolgate rewrites it. If clients download large JSON files,
        # give /v1/files a route without the filters, ahead of this one.
        - match: {prefix: /v1/}
          # Without this Envoy answers 413 to a held request over 1 MiB, and 500 to such a reply. Do not raise the
          # listener's limit instead: every refused upload could then take that much memory.
          request_body_buffer_limit: 335544320
          # The default timeouts are 15 s for the whole reply, and 5 minutes of silence.
          route: {cluster: anthropic, host_rewrite_literal: api.anthropic.com, timeout: 3600s, idle_timeout: 3600s}
          typed_per_filter_config:
            hold-json: {"@type": type.googleapis.com/envoy.config.route.v3.FilterConfig, config: {}}
            toolgate: {"@type": type.googleapis.com/envoy.config.route.v3.FilterConfig, config: {}}
