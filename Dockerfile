FROM python:3.13-slim AS stand-in
WORKDIR /toolgate
COPY tools tools
USER 65534
ENTRYPOINT ["python3", "-m", "tools.standin", "0.0.0.0", "10001"]

FROM rust:1.96 AS build
WORKDIR /toolgate
COPY Cargo.toml Cargo.lock Makefile ./
COPY .cargo .cargo
COPY scripts/cargo scripts/
COPY src src
RUN make wasm

# The filter alone, as Istio and Envoy Gateway load it.
FROM scratch AS plugin
COPY --from=build /toolgate/target/wasm32-unknown-unknown/release/toolgate.wasm /plugin.wasm

FROM envoyproxy/envoy:v1.40.2 AS envoy
WORKDIR /toolgate
COPY --from=plugin /plugin.wasm toolgate.wasm
COPY envoy/envoy.yaml envoy/
COPY scripts/configure scripts/serve scripts/
ENV ADDRESS=0.0.0.0 STAND_IN=http://stand-in:10001
CMD ["scripts/serve"]
