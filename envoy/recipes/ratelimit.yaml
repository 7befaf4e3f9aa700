# Budgets for the overlay `teams`. This is no overlay: it configures Envoy's rate limit service
# (https://github.com/envoyproxy/ratelimit), which keeps the budgets since Envoy's local limiter cannot charge after a
# reply. A "request" is here one token, or one millionth of a dollar. The service takes no limit over 4,294 dollars for
# one unit of time.
domain: toolgate
descriptors:
  - {key: team, value: search, rate_limit: {unit: day, requests_per_unit: 50000000}}
  # Each other team.
  - {key: team, rate_limit: {unit: day, requests_per_unit: 5000000}}
  # With the overlay `team-money`: 200 dollars.
  - {key: team_microdollars, rate_limit: {unit: day, requests_per_unit: 200000000}}
