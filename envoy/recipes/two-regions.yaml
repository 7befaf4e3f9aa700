# An overlay that fails over between FIRST_HOST and SECOND_HOST: each retry goes to the other host.
#
# Both must take the same key, path and model ids, so this suits two regions of one account. It does not suit SigV4,
# whose signature names one region. Where any of those differ, use the overlay `failover`.
upstream:
  type: STRICT_DNS
  load_assignment:
    endpoints:
      - priority: 0
        lb_endpoints: [{endpoint: {address: {socket_address: {address: "${FIRST_HOST}", port_value: 443}}}}]
      - priority: 1
        lb_endpoints: [{endpoint: {address: {socket_address: {address: "${SECOND_HOST}", port_value: 443}}}}]
  # Each host's certificate is checked against its own name.
  transport_socket:
    typed_config:
      sni: null
      auto_host_sni: true
      auto_sni_san_validation: true
      common_tls_context: {validation_context: {match_typed_subject_alt_names: null}}
host:
  routes:
    - name: messages
      route:
        host_rewrite_literal: null
        auto_host_rewrite: true
        retry_policy:
          retry_priority:
            name: envoy.retry_priorities.previous_priorities
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.retry.priority.previous_priorities.v3.PreviousPrioritiesConfig
              update_frequency: 1
