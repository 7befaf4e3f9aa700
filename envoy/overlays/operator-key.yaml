# Envoy sends upstream the operator's key, from ANTHROPIC_API_KEY in its environment. It does not start without one.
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
