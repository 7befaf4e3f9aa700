# Envoy sends upstream the operator's key, from ANTHROPIC_API_KEY in its environment. It does not start without one.
#
# The image does not start with an empty one either. For a Chat upstream the variable holds that vendor's key, which
# scripts/configure sends as a bearer token, on routes with the `base_path`. ../envoy-operator-key.yaml does neither.
#
# For Bedrock Mantle or Claude Platform on AWS with an API key, start from this overlay: bedrock-sigv4.yaml has the
# details.
include: [client-keys]

envoy:
  static_resources:
    secrets:
      - name: operator-key
        generic_secret:
          secret: {environment_variable: ANTHROPIC_API_KEY}

# On the cluster, so that it holds for every request, retry and re-ask, whatever its route.
upstream:
  typed_extension_protocol_options:
    envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
      "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
      explicit_http_config: {http_protocol_options: {}}
      http_filters:
        - name: credential
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.credential_injector.v3.CredentialInjector
            overwrite: true
            credential:
              name: generic
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.http.injected_credentials.generic.v3.Generic
                header: x-api-key
                credential: {name: operator-key}
        - name: codec
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
