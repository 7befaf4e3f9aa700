"""A real API server with no nodes, and the programs that would run on them. Only for scripts/test-meshes's sandbox."""

import contextlib
import itertools
import json
import os
import socket
import ssl
import subprocess
import time
from pathlib import Path

import trustme
import yaml
from support import CHAT, MESSAGES, MODEL, PATHS, Upstream, assert_error, get, listens, post, sample

from tools import rig
from tools.mock import wire
from tools.mock.server import Answer

TRUSTED = Path("/etc/ssl/certs/ca-certificates.crt")
REDIS_PORT = 6379
ROUTING_HEADER = "x-toolgate-upstream"
ON_EVERY_ENVOY_FILTER = "Warning: EnvoyFilter exposes internal implementation details"


def add_host(name, address="127.0.0.1"):
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{address} {name}\n")


def trust(pem):
    with TRUSTED.open("ab") as file:
        file.write(pem)


class Anthropic(Upstream):
    """The mock, at the name and port that the manifests give."""

    def __init__(self):
        super().__init__("api.anthropic.com")
        add_host("api.anthropic.com", self.server_address[0])
        trust(Path(self.ca_file.name).read_bytes())

    def server_bind(self):
        self.server_address = ("127.0.0.2", 443)
        super().server_bind()


class Local(Upstream):
    """The mock, as the Chat server of each upstreams.yaml.example."""

    ADDRESS = "127.0.0.4"

    def server_bind(self):
        self.server_address = (self.ADDRESS, 8000)
        super().server_bind()


class Sandbox(contextlib.ExitStack):
    """Stops the programs that it started when it closes. Their logs stay in `folder`."""

    def __init__(self, folder):
        super().__init__()
        is_sealed = [name for _, name in socket.if_nameindex()] == ["lo"] and os.path.ismount(TRUSTED.parent)
        assert is_sealed and "ISTIO_MODULE" in os.environ, "run these tests with `make test-meshes`"
        self.folder, self.running, self.authority = folder, {}, trustme.CA()
        trust(self.authority.cert_pem.bytes())
        self.upstream = self.enter_context(Anthropic())

    def write(self, name, content):
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def certificate(self, name):
        """The files of a certificate and its key."""
        issued = self.authority.issue_cert(name)
        chain, key = issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes()
        return self.write(f"{name}.crt", chain), self.write(f"{name}.key", key)

    def tls_server(self, name):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.certificate(name))
        return context

    def environment(self):
        return {"PATH": os.environ["PATH"], "HOME": str(self.folder), "KUBECONFIG": str(self.folder / "kubeconfig")}

    def start(self, name, command, port=None, variables=None, mounts=()):
        """`mounts` are bubblewrap's options."""
        wrapper = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", *mounts] if mounts else []
        with (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = process = subprocess.Popen(
                [str(word) for word in (*wrapper, *command)],
                env=self.environment() | (variables or {}),
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        self.callback(process.wait)
        self.callback(process.kill)
        if port:
            self.wait(lambda: listens(port))
        return process

    def stop(self, name):
        process = self.running.pop(name)
        process.kill()
        process.wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def wait(self, condition):
        """Gives the condition's first true value."""
        deadline = time.monotonic() + 120
        while True:
            with contextlib.suppress(OSError):
                if value := condition():
                    return value
            for name, process in self.running.items():
                assert process.poll() is None, f"{name} stopped:\n{self.log(name)[-3000:]}"
            assert time.monotonic() < deadline, f"it did not happen in time: see the logs in {self.folder}"
            time.sleep(0.2)

    def start_redis(self):
        self.start("redis", ["redis-server", "--bind", "127.0.0.1", "--port", REDIS_PORT, "--save", ""], REDIS_PORT)

    def redis(self, *command):
        return subprocess.check_output(["redis-cli", "-p", str(REDIS_PORT), *map(str, command)], text=True).split()

    def spent(self, team):
        """What the rate limit service has counted, in any window."""
        return sum(int(self.redis("get", key)[0]) for key in self.redis("keys", f"*_{team}_*"))


class Cluster(Sandbox):
    def start_api_server(self):
        # A running Envoy does not find a name that is added later.
        add_host("vllm.example.com", Local.ADDRESS)
        self.start("etcd", ["etcd", "--data-dir=etcd"], 2379)
        certificate, key = self.certificate("localhost")
        options = {
            "etcd-servers": "http://127.0.0.1:2379",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "127.1.0.0/16",
            "tls-cert-file": certificate,
            "tls-private-key-file": key,
            "token-auth-file": self.write("tokens", "test,admin,admin,system:masters\n"),
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            # No controller makes each namespace's default account.
            "disable-admission-plugins": "ServiceAccount",
        }
        self.start("api-server", ["kube-apiserver", *(f"--{name}={value}" for name, value in options.items())], 6443)
        self.kubectl(
            "config", "set-cluster", "c", "--server=https://localhost:6443", f"--certificate-authority={TRUSTED}"
        )
        self.kubectl("config", "set-credentials", "admin", "--token=test")
        self.kubectl("config", "set-context", "c", "--cluster=c", "--user=admin")
        self.kubectl("config", "use-context", "c")
        self.wait(lambda: self.attempt("get", "--raw=/readyz").returncode == 0)

    def attempt(self, *arguments, given=()):
        command, text = ["kubectl", *map(str, arguments)], yaml.safe_dump_all(given)
        return subprocess.run(command, input=text, env=self.environment(), capture_output=True, text=True)

    def kubectl(self, *arguments, given=()):
        done = self.attempt(*arguments, given=given)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def apply(self, *resources):
        self.kubectl("apply", "-f", "-", given=resources)

    def apply_shipped(self, path):
        """As the docs say to. A warning, such as one from Istio's validation or pod security, is a failure."""
        path = rig.ROOT / "envoy" / path
        done = self.attempt("apply", "--validate=strict", "-k" if path.is_dir() else "-f", path)
        said = [line for line in done.stderr.splitlines() if not line.startswith(ON_EVERY_ENVOY_FILTER)]
        assert (done.returncode, said) == (0, [])

    def install_crds(self, *files):
        self.kubectl("create", *(f"--filename={file}" for file in files))
        self.wait(lambda: self.attempt("wait", "--for=condition=Established", "crd", "--all").returncode == 0)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "-o", "json", *arguments))


def resource(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def billed(upstream):
    usages = [answer.json["usage"] for answer in upstream.answers]
    return sum(count for usage in usages for name, count in usage.items() if name.endswith("_tokens"))


def assert_it_does_the_main_job(envoy, upstream, headers, key="client-key"):
    """In each API: a forced call with re-asks, whole and streamed, a 422, and a 2 MiB request."""
    for path in PATHS:
        upstream.reset()
        reply = post(envoy, path, sample(path, "[stand-in: ignore 2]"), headers)
        assert reply.has_call, reply
        reply = post(envoy, path, sample(path, "[stand-in: ignore 1]", stream=True), headers)
        assert reply.has_call and reply.events, reply
        assert_error(post(envoy, path, sample(path, "[stand-in: ignore 3]"), headers), path, 422)
        reply = post(envoy, path, sample(path, "[stand-in: ignore 1]" + "x" * (2 << 20)), headers)
        assert reply.has_call, reply
        sent = [(request.headers["host"], request.headers["x-api-key"]) for request in upstream.received]
        assert sent == [("api.anthropic.com", key)] * 10

    upstream.play(Answer(502), Answer(json=wire.message([wire.text("x" * 5_000_000)])))
    assert post(envoy, CHAT, sample(CHAT, forced=False), headers).looks_complete
    upstream.reset()


def arrivals(*upstreams):
    """The requests that these have had since the last call."""
    found = [request for upstream in upstreams for request in upstream.received]
    for upstream in upstreams:
        upstream.reset()
    return found


def assert_it_routes_by_model(envoy, default, local, headers):
    """What each upstreams.yaml.example promises, whichever upstream the client itself names."""
    headers = headers | {"authorization": "Bearer client-key"}
    claims = [headers | claim for claim in ({}, {ROUTING_HEADER: "default"}, {ROUTING_HEADER: "local"})]
    places = {
        MODEL: (default, local, "api.anthropic.com", MESSAGES),
        "qwen3": (local, default, "vllm.example.com", CHAT),
    }
    arrivals(default, local)

    def assert_arrived(model, count):
        upstream, other, host, path = places[model]
        sent = arrivals(upstream)
        assert [(it.headers["host"], it.path, it.body["model"]) for it in sent] == [(host, path, model)] * count
        assert arrivals(other) == []
        for it in sent:
            assert ("client-key" in str(it.headers)) == (upstream is default) and ROUTING_HEADER not in it.headers

    for model, path in itertools.product(places, PATHS):
        for claim, stream in itertools.product(claims, (False, True)):
            reply = post(envoy, path, sample(path, "[stand-in: ignore 1]", model=model, stream=stream), claim)
            assert reply.has_call, reply
            assert_arrived(model, 2)

        reply = post(envoy, path, sample(path, "[stand-in: ignore 1]" + "x" * (2 << 20), model=model), headers)
        assert reply.has_call, reply
        assert_arrived(model, 2)

        # A strict JSON parser stops at half an emoji, and so may the mock.
        request = sample(path, "half an emoji: \ud83d", forced=False, model=model)
        assert post(envoy, path, request, headers | {"content-type": "application/json; charset=utf-8"}).status < 500
        upstream, other, *_ = places[model]
        assert ([b"half an emoji" in it.raw for it in arrivals(upstream)], arrivals(other)) == ([True], [])

        # A 422 needs the reply's headers to be held, on a route that was not the request's first.
        assert_error(post(envoy, path, sample(path, "[stand-in: ignore 9]", model=model), headers), path, 422)
        assert_arrived(model, 3)

    # The chosen route has the retries and the limit for replies.
    default.play(Answer(502), Answer(json=wire.message([wire.text("x" * 5_000_000)])))
    assert post(envoy, CHAT, sample(CHAT, forced=False), headers).looks_complete
    assert_arrived(MODEL, 2)

    for claim in claims:
        for unread in ("/v1/files", "/v1/messages/"):
            assert post(envoy, unread, sample(MESSAGES, model="qwen3"), claim).status == 404
        assert_error(post(envoy, CHAT, sample(CHAT, model=None), claim), CHAT, 400)
        assert arrivals(default, local) == []
        # toolgate reads the first of these, and not the second.
        assert get(envoy, "/v1/models", claim).status == 200
        get(envoy, "/v1/files", claim)
        assert [it.path.partition("?")[0] for it in arrivals(default)] == ["/v1/models", "/v1/files"]
        assert arrivals(local) == []


def assert_no_prompt_goes_anywhere(envoy, default, local, headers):
    arrivals(default, local)
    for model, path, claim in itertools.product((MODEL, "qwen3"), PATHS, (None, "default", "local")):
        assert post(envoy, path, sample(path, model=model), headers | {ROUTING_HEADER: claim}).status == 404
    assert arrivals(default, local) == []
