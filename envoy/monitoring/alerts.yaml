# Prometheus alert rules. docs/operations.md says what to do about each.
groups:
  - name: toolgate
    rules:
      - alert: ToolgatePromisesBroken
        expr: |
          sum by (job) (rate(toolgate_promises_total{result=~"unmet|invalid"}[10m]))
            / sum by (job) (rate(toolgate_promises_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the requests for a call or for JSON end without a valid one.

      - alert: ToolgateReasksFailing
        expr: |
          sum by (job) (rate(toolgate_reasks_total{result="failed"}[30m]))
            / sum by (job) (rate(toolgate_reasks_total{result=~"answered|failed"}[30m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most re-asks fail. toolgate_reask_failures_total has their statuses.

      - alert: ToolgateReasksSkipped
        expr: sum by (job) (rate(toolgate_reasks_total{result="skipped"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Requests find no room in reask.memory_bytes, and get one attempt only.

      - alert: ToolgateErrors
        expr: |
          sum by (job) (rate(toolgate_requests_total{outcome=~"upstream_error|proxy_error|broken"}[5m]))
            / sum by (job) (rate(toolgate_requests_total[5m])) > 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 10% of requests fail in Envoy or upstream.

      - alert: ToolgateRefusing
        expr: |
          sum by (job) (rate(toolgate_requests_total{outcome="refused"}[5m]))
            / sum by (job) (rate(toolgate_requests_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: toolgate refuses over 10% of requests, as malformed or for lack of memory.

      - alert: ToolgateAbsent
        expr: absent(toolgate_requests_total)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No proxy reports toolgate's counters. The filter did not load, or Envoy is not scraped.
