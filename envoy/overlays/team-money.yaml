# Gives each team a budget of money beside that of tokens. Only models with `prices` in their rows cost anything.
#
# For other models Envoy warns of an invalid `hits_addend`. The budget's key is team_microdollars: see
# ../recipes/ratelimit.yaml.
include: [teams]

host:
  typed_per_filter_config:
    budget:
      rate_limits:
        - actions: &tokens
            - metadata: {descriptor_key: team, metadata_key: &team {key: toolgate, path: [{key: team}]}}
          hits_addend: {number: 0}
        - actions: *tokens
          hits_addend: {format: "%FILTER_STATE(wasm.toolgate.total:PLAIN)%"}
          apply_on_stream_done: true
        - actions: &money
            - metadata: {descriptor_key: team_microdollars, metadata_key: *team}
          hits_addend: {number: 0}
        - actions: *money
          hits_addend: {format: "%FILTER_STATE(wasm.toolgate.cost_microdollars:PLAIN)%"}
          apply_on_stream_done: true
