# Sends the operator's key as a bearer token, in place of x-api-key. Where the settings have `upstream: {api: chat}`,
# scripts/configure adds this by itself.
include: [operator-key]

# The injector's own header_value_prefix would do, but Envoy 1.36 lacks it.
upstream:
  typed_extension_protocol_options:
    envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
      http_filters:
        - name: bearer
          before: codec
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
            mutations:
              request_mutations:
                - append:
                    header: {key: authorization, value: "Bearer %REQ(x-api-key)%"}
                    append_action: OVERWRITE_IF_EXISTS_OR_ADD
                - remove: x-api-key
