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

ROOT = Path(__file__).parent.parent


def tar(files: dict[str, bytes]) -> bytes:
    with io.BytesIO() as out:
        with tarfile.open(fileobj=out, mode="w") as archive:
            for name, content in sorted(files.items()):
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        return out.getvalue()


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def checksums(files: dict[str, bytes]) -> bytes:
    return "".join(f"{sha256(content)}  {name}\n" for name, content in files.items()).encode()


def archive(wasm: bytes, folder: str) -> bytes:
    files = {str(path.relative_to(ROOT / "envoy")): path.read_bytes() for path in (ROOT / "envoy").rglob("*.yaml")}
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "LICENSE", *(ROOT / "docs").iterdir()]:
        files[str(path.relative_to(ROOT))] = path.read_bytes()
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
    config = {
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
