"""Writes the release files into dist/: an archive for Envoy, and an OCI image for Istio and Envoy Gateway.

The same build gives the same bytes.
"""

import gzip
import hashlib
import io
import json
import os
import sys
import tarfile
import tomllib
from pathlib import Path
from typing import Any

from tools import plain

ROOT = Path(__file__).parent.parent
CONFIGURE = ("scripts/configure", "scripts/venv", "tools/__init__.py", "tools/configure/*.py", "tools/requirements.txt")
SHIPPED = ("CHANGELOG.md", "LICENSE", "SECURITY.md", "docs/*", "envoy/**/*", *CONFIGURE)
ARCHIVE_README = """\
# toolgate

An Envoy filter that checks a model's tool calls and JSON answers, and mends them or asks for them again.
To serve on 127.0.0.1:10000 in front of api.anthropic.com, run this here:

    envoy -c envoy/envoy.yaml

Then read [Envoy](docs/envoy.md) or [Kubernetes](docs/kubernetes.md). The docs' `make` and `docker` commands, and their
links to code, need the source repository.
"""


def tar(files: dict[str, bytes]) -> bytes:
    with io.BytesIO() as out:
        with tarfile.open(fileobj=out, mode="w") as archive:
            for name, content in sorted(files.items()):
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                entry.mode = 0o755 if content.startswith(b"#!") else 0o644
                archive.addfile(entry, io.BytesIO(content))
        return out.getvalue()


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def checksums(files: dict[str, bytes]) -> bytes:
    return "".join(f"{sha256(content)}  {name}\n" for name, content in files.items()).encode()


def archive(wasm: bytes, folder: str) -> bytes:
    """Each file lies where it does in the repository, so the docs' paths hold for both."""
    paths = [path for pattern in SHIPPED for path in ROOT.glob(pattern) if path.is_file()]
    files = {str(path.relative_to(ROOT)): path.read_bytes() for path in paths}
    files |= {f"plain/{name}": text.encode() for name, text in plain.configurations().items()}
    files["README.md"] = ARCHIVE_README.encode()
    files |= {"toolgate.wasm": wasm, "toolgate.wasm.sha256": checksums({"toolgate.wasm": wasm})}
    return gzip.compress(tar({f"{folder}/{name}": content for name, content in files.items()}), mtime=0)


def image(wasm: bytes, version: str) -> bytes:
    """An OCI layout whose one gzip layer holds plugin.wasm."""
    files = {"oci-layout": b'{"imageLayoutVersion":"1.0.0"}'}

    def blob(kind: str, content: bytes) -> dict[str, Any]:
        files[f"blobs/sha256/{sha256(content)}"] = content
        media_type = f"application/vnd.oci.image.{kind}"
        return {"mediaType": media_type, "digest": f"sha256:{sha256(content)}", "size": len(content)}

    layer = tar({"plugin.wasm": wasm})
    labels = {"title": "toolgate", "version": version, "licenses": "Apache-2.0"}
    config = {
        "config": {"Labels": {f"org.opencontainers.image.{name}": value for name, value in labels.items()}},
        "architecture": "amd64",
        "os": "linux",
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{sha256(layer)}"]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": blob("config.v1+json", json.dumps(config).encode()),
        "layers": [blob("layer.v1.tar+gzip", gzip.compress(layer, mtime=0))],
    }
    tagged = blob("manifest.v1+json", json.dumps(manifest).encode())
    tagged["annotations"] = {"org.opencontainers.image.ref.name": version}
    return tar({**files, "index.json": json.dumps({"schemaVersion": 2, "manifests": [tagged]}).encode()})


def main(out: Path) -> None:
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    wasm, name = Path(os.environ["WASM"]).read_bytes(), f"toolgate-{version}"
    files = {f"{name}.tar.gz": archive(wasm, name), f"{name}.oci.tar": image(wasm, version), "toolgate.wasm": wasm}
    out.mkdir(exist_ok=True)
    for file_name, content in {**files, "SHA256SUMS": checksums(files)}.items():
        (out / file_name).write_bytes(content)
        print(out / file_name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
