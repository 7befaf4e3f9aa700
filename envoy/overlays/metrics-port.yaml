# Serves /stats/prometheus and /ready on METRICS_PORT of every address. The rest of the admin port stays on loopback.
envoy:
  static_resources:
    listeners:
      - name: metrics
        address:
          socket_address: {address: 0.0.0.0, port_value: "${METRICS_PORT}"}
        filter_chains:
          - filters:
              - name: envoy.filters.network.http_connection_manager
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                  stat_prefix: metrics
                  request_timeout: 10s
                  http_filters:
                    - name: router
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                  route_config:
                    virtual_hosts:
                      - name: metrics
                        domains: ["*"]
                        routes:
                          - match:
                              safe_regex: {regex: /stats/prometheus|/ready}
                              headers: [{name: ":method", string_match: {exact: GET}}]
                            route: {cluster: admin}
    clusters:
      - name: admin
        load_assignment:
          cluster_name: admin
          endpoints:
            - lb_endpoints:
                - endpoint:
                    address:
                      socket_address: {address: 127.0.0.1, port_value: "${ADMIN_PORT}"}
