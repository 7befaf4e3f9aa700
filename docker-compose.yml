services:
  envoy:
    build: {context: ., target: envoy}
    environment:
      UPSTREAM: ${UPSTREAM:-}
    ports: ["127.0.0.1:10000:10000", "127.0.0.1:9901:9901"]
    depends_on: [stand-in]

  # Unused if UPSTREAM is set.
  stand-in:
    build: {context: ., target: stand-in}
    ports: ["127.0.0.1:10001:10001"]
    stop_signal: SIGINT
