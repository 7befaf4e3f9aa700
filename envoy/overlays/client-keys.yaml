# Envoy checks each client's own key, and lets through only what is safe under a credential that clients share.
# The overlays that add such a credential include this one.
#
# Only Messages, Chat Completions, Responses, token counts and the model list are routed. Of a client's headers, only
# content headers, user-agent, trace context and anthropic-* go upstream, so a browser's Origin does not. Of anthropic-*,
# those that end in -id or -key stay behind, as they could choose who is billed. Replies lose the cookies and the ids of
# the operator's organization and workspace.
#
# Envoy warns at start that its api_key_auth filter is a work in progress, and outside its security team's scope.
clients:
  http_filters:
    # After toolgate, so that a refusal reaches the client in its own dialect.
    - name: client-keys
      before: buffer
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.api_key_auth.v3.ApiKeyAuth
        key_sources: [{header: authorization}, {header: x-api-key}, {header: api-key}]
        # Nobody gets in until CLIENT_KEYS names a client.
        credentials: []
    - &known-headers
      name: known-headers
      before: buffer
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
        clear_route_cache: false
        default_source_code:
          inline_string: |
            local allowed = {}
            for name in ([[
              accept accept-encoding content-type content-length user-agent
              x-forwarded-proto x-request-id traceparent tracestate b3 x-b3-traceid x-b3-spanid x-b3-parentspanid x-b3-sampled
            ]]):gmatch("%S+") do allowed[name] = true end

            -- Anthropic adds headers with new features. Those that name an account or a key are the operator's to set.
            local function is_feature(name)
              return name:find("^anthropic%-") and not name:find("%-id$") and not name:find("%-key$")
            end

            function envoy_on_request(request)
              local others = {}
              for name in pairs(request:headers()) do
                if not (allowed[name] or is_feature(name)) and name:sub(1, 1) ~= ":" then table.insert(others, name) end
              end
              for _, name in ipairs(others) do request:headers():remove(name) end
            end

# A re-ask carries the headers as the client sent them.
reask:
  http_filters:
    - {<<: *known-headers, before: router}

host:
  response_headers_to_remove: [set-cookie, anthropic-organization-id, anthropic-workspace-id]
  routes:
    - name: messages
      match:
        headers:
          - name: ":method"
            string_match: {safe_regex: {regex: GET|POST}}
          # For a Chat upstream, scripts/configure adds its base_path to `(/v1)?`.
          - name: ":path"
            string_match:
              safe_regex:
                regex: '(/v1/messages(/count_tokens)?|(/v1)?/+(chat/completions|responses(/input_tokens)?|models(/\w[\w.:@-]*)?)/*)(\?.*)?'
    # Files and batches would be open to every client.
    - {name: other, delete: true}
