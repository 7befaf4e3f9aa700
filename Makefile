CARGO := scripts/cargo
TARGET := --target wasm32-unknown-unknown
export WASM := $(CURDIR)/target/wasm32-unknown-unknown/release/toolgate.wasm
# Each recipe that needs Python packages begins with this.
PYTHON_ENV := bin=$$(scripts/venv tests/requirements.txt) && PATH=$$bin:$$PATH

.PHONY: wasm run test test-all lint test-core test-e2e test-agents test-clients test-meshes test-servers battery bench soak fuzz dist

wasm:
	$(CARGO) build --locked --release $(TARGET)

run: wasm
	@scripts/run

test: lint test-core wasm
	$(PYTHON_ENV) && pytest -m main

test-all: wasm
	$(PYTHON_ENV) && pytest -m 'not (main or agents or meshes or servers)'

lint:
	$(CARGO) fmt --check
	$(CARGO) fmt --check --manifest-path fuzz/Cargo.toml
	$(CARGO) clippy --locked --all-targets -- -D warnings
	$(CARGO) clippy --locked $(TARGET) -- -D warnings
	$(CARGO) clippy --manifest-path fuzz/Cargo.toml --no-default-features --target-dir target -- -D warnings
	scripts/cargo-deny check licenses bans sources
	$(PYTHON_ENV) && ruff check && ruff format --check && mypy
	tests/clients/lint
	gofmt -d tests/collector | { ! grep ''; }

test-core:
	$(CARGO) test --locked

test-e2e: wasm
	$(PYTHON_ENV) && pytest $(ARGS)

test-agents: wasm
	agents=$$(scripts/venv tests/requirements-agents.txt) && $(PYTHON_ENV) && AGENTS_BIN=$$agents pytest -m agents

test-meshes: wasm
	scripts/test-meshes $(ARGS)

test-clients: wasm
	$(PYTHON_ENV) && tests/clients/with-node tests/clients/run $(ARGS)

test-servers: wasm
	$(PYTHON_ENV) && pytest -m servers $(ARGS)

battery:
	$(PYTHON_ENV) && python -m tools.battery $(ARGS)

bench: wasm
	$(PYTHON_ENV) && python -m benches.compare $(ARGS)

soak: wasm
	$(PYTHON_ENV) && python -m benches.soak $(ARGS)

fuzz:
	scripts/fuzz $(ARGS)

dist: wasm
	bin=$$(scripts/venv tools/requirements.txt) && $$bin/python -m tools.dist dist
