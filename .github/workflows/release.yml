name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
  packages: write
jobs:
  release:
    runs-on: ubuntu-latest
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
      - run: make dist
      - name: Push the image
        # The file's name holds Cargo.toml's version, so a tag that differs fails here.
        run: |
          version=${GITHUB_REF_NAME#v}
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          skopeo copy "oci-archive:dist/toolgate-$version.oci.tar" "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$version"
      - name: Publish the files
        run: |
          awk -v heading="## ${GITHUB_REF_NAME#v}" '/^## / { inside = $0 == heading; next } inside' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" dist/* --notes-file notes.md --verify-tag
