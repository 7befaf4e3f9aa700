# Google's Vertex AI, in VERTEX_PROJECT and VERTEX_LOCATION. The key in KEY_FOLDER is "Bearer " and an access token,
# which something else must keep fresh. On Google Cloud, vertex-metadata.yaml lets Envoy fetch it.
#
#   UPSTREAM=https://aiplatform.googleapis.com
#
# That host is for the location `global`. For `us` or `eu` it is aiplatform.LOCATION.rep.googleapis.com, and for a
# region REGION-aiplatform.googleapis.com. A model's id is Anthropic's, before Claude 4.6 with @DATE.
include: [vertex-routes, key-file]

upstream:
  typed_extension_protocol_options:
    envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
      http_filters:
        - name: credential
          typed_config:
            credential:
              typed_config: {header: authorization}
