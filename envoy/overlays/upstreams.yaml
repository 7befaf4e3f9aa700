# What the upstreams in UPSTREAMS share. scripts/configure adds this by itself, with a cluster and routes for each.
needs: [UPSTREAMS]

clients:
  http_filters:
    # toolgate learns the upstream from the body, when it can no longer change the path. So it leaves the path here.
    - name: upstream-path
      before: router
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
        default_source_code:
          inline_string: |
            function envoy_on_request(request)
              if request:streamInfo():filterState():get("wasm.toolgate.upstream") then
                request:body()
                local path = request:streamInfo():filterState():get("wasm.toolgate.path")
                if path then request:headers():replace(":path", path) end
              elseif request:headers():get(":method") == "POST" then
                request:respond({[":status"] = "404"}, "toolgate cannot tell which upstream this request is for.")
              end
            end
