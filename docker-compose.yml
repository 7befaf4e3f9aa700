services:
  envoy:
    build: {context: ., target: envoy}
    environment:
      MOCK: http://mock:10001
      # These come from your shell or from .env, if they are set. See docs/envoy.md.
      UPSTREAM:
      UPSTREAMS:
      FAILOVER:
      SETTINGS:
      OVERLAYS:
      CLIENT_KEYS:
      ANTHROPIC_API_KEY:
      ANTHROPIC_FOUNDRY_API_KEY:
      AWS_BEARER_TOKEN_BEDROCK:
    # 9901 has /stats/prometheus and /ready.
    ports: ["127.0.0.1:10000:10000", "127.0.0.1:9901:9901"]
    depends_on: [mock]
    # How long running streams have to finish.
    stop_grace_period: 10m

  # Unused if UPSTREAM is set.
  mock:
    build: {context: ., target: mock}
    ports: ["127.0.0.1:10001:10001"]
    stop_signal: SIGINT
