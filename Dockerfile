ARG VERSION=0.3.0

FROM python:3.13-slim AS mock
WORKDIR /toolgate
COPY tools tools
USER 65534
ENTRYPOINT ["python3", "-m", "tools.mock", "0.0.0.0", "10001"]

FROM rust:1.96 AS build
WORKDIR /toolgate
COPY Cargo.toml Cargo.lock Makefile ./
COPY .cargo .cargo
COPY scripts/cargo scripts/
COPY src src
RUN make wasm

# The filter alone, as Istio and Envoy Gateway load it.
FROM scratch AS plugin
ARG VERSION
LABEL org.opencontainers.image.title=toolgate \
      org.opencontainers.image.version=$VERSION \
      org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /toolgate/target/wasm32-unknown-unknown/release/toolgate.wasm /plugin.wasm

FROM envoyproxy/envoy:v1.40.2 AS stock-envoy

# Envoy with the filter. Python writes its configuration from the environment, and drains it on SIGTERM.
FROM python:3.13-slim AS envoy
ARG VERSION
LABEL org.opencontainers.image.title=toolgate \
      org.opencontainers.image.version=$VERSION \
      org.opencontainers.image.licenses=Apache-2.0
WORKDIR /toolgate
COPY tools/requirements.txt tools/
RUN python3 -m pip install --no-cache-dir -r tools/requirements.txt
COPY --from=stock-envoy /usr/local/bin/envoy /usr/local/bin/
COPY --from=plugin /plugin.wasm toolgate.wasm
COPY envoy/envoy.yaml envoy/
COPY envoy/overlays envoy/overlays
COPY tools/configure tools/configure
COPY tools/serve.py tools/
ENV ADDRESS=0.0.0.0 METRICS_PORT=9901 ADMIN_PORT=9902 no_proxy=127.0.0.1
EXPOSE 10000 9901
USER 65534
HEALTHCHECK --interval=10s --start-period=30s \
    CMD python3 -c "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])" "http://127.0.0.1:$ADMIN_PORT/ready"
ENTRYPOINT ["python3", "-m", "tools.serve"]
