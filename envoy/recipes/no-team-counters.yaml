# An overlay that gives `teams` without its counters, for Envoy 1.36, which lacks the logger that makes them.
include: [teams]
clients:
  access_log: [{name: team-counters, delete: true}]
