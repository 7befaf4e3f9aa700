# Google's Vertex AI, in VERTEX_PROJECT and VERTEX_LOCATION. The key in KEY_FOLDER is "Bearer " and an access token,
# which something else must keep fresh. On Google Cloud, vertex-metadata.yaml lets Envoy fetch it.
#
#   UPSTREAM=https://aiplatform.googleapis.com
include: [vertex-routes, key-file]

upstream:
  typed_extension_protocol_options:
    envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
      http_filters:
        - name: credential
          typed_config:
            credential:
              typed_config: {header: authorization}
