# An overlay that gives one route settings of its own: requests with `x-attempts: 1` are never asked again. A filter has
# one set of settings, so this loads it twice and enables one on each route. Each copy has memory budgets of its own.
clients:
  http_filters:
    - name: toolgate-once
      like: toolgate
      before: toolgate
      disabled: true
      typed_config:
        config:
          vm_config: {vm_id: once}
          configuration: {value: {forcing: {attempts: 1}}}
host:
  routes:
    - name: once
      like: messages
      before: messages
      match: {headers: [{name: x-attempts, string_match: {exact: "1"}}]}
      typed_per_filter_config:
        toolgate: {"@type": type.googleapis.com/envoy.config.route.v3.FilterConfig, disabled: true}
        toolgate-once: {"@type": type.googleapis.com/envoy.config.route.v3.FilterConfig, config: {}}
