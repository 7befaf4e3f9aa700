# Several upstreams in an Envoy configuration of your own. This is no overlay: it has toolgate's settings, and the
# routes.
#
# With the setting `upstreams`, toolgate publishes wasm.toolgate.upstream once it has read the body, and has Envoy
# choose the route again. For any but `default` it publishes wasm.toolgate.path too. After toolgate, put the buffer
# filter, which holds the request until then, and the filter of ../overlays/upstreams.yaml, which sets the path. The
# last route leads nowhere, so that no prompt goes astray if a part is missing.
#
# Behind `reask.cluster`, match the header x-toolgate-upstream instead. A route to Vertex AI must add the beta
# web-search-2025-03-05 itself, for OpenAI clients' searches.
settings:
  upstreams:
    local: {api: chat, models: [qwen*], reask: {authority: vllm.internal}}
routes:
  - match: {prefix: /, filter_state: [{key: wasm.toolgate.upstream, string_match: {exact: local}}]}
    request_body_buffer_limit: 335544320
    request_headers_to_remove: [authorization, x-api-key]
    route: {cluster: local, host_rewrite_literal: vllm.internal, timeout: 3600s}
  - match: {prefix: /, filter_state: [{key: wasm.toolgate.upstream, string_match: {exact: default}}]}
    request_body_buffer_limit: 335544320
    route: {cluster: anthropic, host_rewrite_literal: api.anthropic.com, timeout: 3600s}
  - match: {prefix: /}
    direct_response: {status: 404}
