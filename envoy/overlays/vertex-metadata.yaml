# Google's Vertex AI, in VERTEX_PROJECT and VERTEX_LOCATION, from GKE or Compute Engine. Envoy gets the service
# account's access token from the metadata server. Needs Envoy 1.39 or later.
#
#   UPSTREAM=https://aiplatform.googleapis.com GCE_METADATA_HOST=metadata.google.internal
#
# vertex.yaml has the other locations' hosts, and the models' ids.
include: [vertex-routes]

clients:
  http_filters:
    - &token
      name: google-token
      before: router
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.http.gcp_authn.v3.GcpAuthnFilterConfig
        cluster: token-server
        timeout: 2s
        cache_config: {cache_size: 10}

reask:
  http_filters: [*token]

upstream:
  metadata:
    typed_filter_metadata:
      envoy.filters.http.gcp_authn:
        "@type": type.googleapis.com/envoy.extensions.filters.http.gcp_authn.v3.Audience
        access_token: {}

envoy:
  static_resources:
    clusters:
      - name: token-server
        type: LOGICAL_DNS
        dns_lookup_family: V4_PREFERRED
        load_assignment:
          cluster_name: token-server
          endpoints:
            - lb_endpoints:
                - endpoint:
                    address:
                      socket_address: {address: "${GCE_METADATA_HOST}", port_value: 80}
