# An overlay that sends requests with `x-region: eu` to EU_UPSTREAM. Their re-asks carry the client's headers through
# the same routes, so they go there too.
host:
  routes:
    - name: eu
      like: messages
      before: messages
      match: {headers: [{name: x-region, string_match: {exact: eu}}]}
      route: {cluster: eu}
envoy:
  static_resources:
    clusters: [{name: eu, like: upstream, url: "${EU_UPSTREAM}"}]
