# Each team may use only the models that your own overlay lists for it: ../recipes/allowed-models.yaml is one.
include: [teams]

clients:
  http_filters:
    - name: team-models
      before: router
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
        default_source_code:
          inline_string: |
            -- In any letter case, and with `*` for any text.
            local function matches(id, pattern)
              local in_lua = pattern:lower():gsub("%p", function(mark) return mark == "*" and ".*" or "%" .. mark end)
              return id:lower():find("^" .. in_lua .. "$")
            end

            function envoy_on_request(request)
              -- toolgate has read the model by the time that the body is whole.
              if not request:body() then return end
              local id = request:streamInfo():filterState():get("wasm.toolgate.model_id") or ""
              local team = request:streamInfo():dynamicMetadata():get("toolgate").team
              local allowed = request:filterContext():get(team) or {}
              for _, pattern in ipairs(type(allowed) == "table" and allowed or {allowed}) do
                if matches(id, tostring(pattern)) then return end
              end
              -- The id is percent-encoded, so it has no quote.
              local body = '{"code": "model_not_allowed", "message": "Your team may not use the model `' .. id .. '`."}'
              request:respond({[":status"] = "403", ["content-type"] = "application/json"}, body)
            end

host:
  typed_per_filter_config:
    team-models:
      "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.LuaPerRoute
      filter_context: {}
