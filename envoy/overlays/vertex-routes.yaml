# What vertex.yaml and vertex-metadata.yaml share: Vertex AI takes the model in the path, not in the body.
#
# Every request of an OpenAI client gets the anthropic-beta value web-search-2025-03-05, which Google asks for with a
# search. A Messages client sends its own.
#
# For Claude on Google Cloud as Anthropic manages it, which has not been run, copy either overlay, `include` client-keys
# in place of this file, and set
#
#   UPSTREAM=https://claude.googleapis.com/v1/projects/P/locations/global/workspaces/W/invoke
include: [client-keys]
needs: [UPSTREAM]

settings:
  upstream:
    vertex: {project: "${VERTEX_PROJECT}", location: "${VERTEX_LOCATION}"}

clients:
  http_filters:
    # toolgate learns the model from the body, when it can no longer change the path. So it leaves the path here.
    - name: vertex-path
      before: router
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
        default_source_code:
          inline_string: |
            function envoy_on_request(request)
              request:body()
              local path = request:streamInfo():filterState():get("wasm.toolgate.path")
              if path then request:headers():replace(":path", path) end
            end

# Of Vertex AI's own paths, only this project's Claude models: the token may be good for much more.
host:
  routes:
    - name: messages
      match:
        headers:
          - name: ":path"
            string_match:
              safe_regex:
                regex: "(/v1/messages(/count_tokens)?|(/v1)?/+(chat/completions|responses(/input_tokens)?)/*|\
                  /v1/projects/\\Q${VERTEX_PROJECT}\\E/locations/\\Q${VERTEX_LOCATION}\\E/publishers/anthropic/models/\
                  \\w([\\w.@-]|%40)*:(rawPredict|streamRawPredict))(\\?.*)?"
