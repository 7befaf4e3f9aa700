# When the default upstream is down or at a limit, Envoy's next try goes to FAILOVER, which is a name in UPSTREAMS.
# A retry has the same body, so it passes a second toolgate that fits it to that upstream, and counts nothing.
#
# Retries take turns between the two, after a failed connection, a 429, 500, 502, 503 or 529. That is before any of the
# reply has come, so streams fail over too. FAILOVER gets the model's id from its `model_ids`, and has `models: []` if
# it only stands by. The log, the counters and the cost are those of the upstream that answered, which the reply names
# in x-toolgate-upstream. Every request and re-ask tries the default upstream first, which cannot be Vertex AI.
include: [client-keys]
needs: [UPSTREAMS, FAILOVER]

host:
  routes:
    - name: messages
      route:
        retry_policy:
          retriable_status_codes: [429, 500, 502, 503, 529]
          retry_priority:
            name: envoy.retry_priorities.previous_priorities
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.retry.priority.previous_priorities.v3.PreviousPrioritiesConfig
              update_frequency: 1

envoy:
  static_resources:
    listeners:
      - name: failover
        internal_listener: {}
        per_connection_buffer_limit_bytes: 335544320
        filter_chains:
          - filters:
              - name: envoy.filters.network.http_connection_manager
                # scripts/configure gives it the clients' filters that fit a request, and that upstream's routes.
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                  stat_prefix: failover
                  stream_idle_timeout: 3600s
    clusters:
      - {name: first-choice, like: upstream, typed_extension_protocol_options: null}
      - name: second-choice
        like: reask
        load_assignment:
          cluster_name: second-choice
          endpoints: [{lb_endpoints: [{endpoint: {address: {envoy_internal_address: {server_listener_name: failover}}}}]}]
      # Envoy runs this cluster's filters for both members. The listener above removes the credential that they add.
      - name: upstream
        type: null
        load_assignment: null
        transport_socket: null
        lb_policy: CLUSTER_PROVIDED
        cluster_type:
          name: envoy.clusters.aggregate
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.clusters.aggregate.v3.ClusterConfig
            clusters: [first-choice, second-choice]
