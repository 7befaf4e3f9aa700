# An overlay that lists the models of each team. Any other model gets a 403.
#
# The lists hold patterns of the log's `model_id`, so an alias is no way around them. Models that the upstream adds at a
# request's wish, as by Anthropic's `fallbacks`, are not seen.
include: [team-models]
host:
  typed_per_filter_config:
    team-models:
      filter_context: {search: "*", support: [claude-haiku-*, qwen*]}
