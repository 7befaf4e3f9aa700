# An overlay for upgrading with no downtime. List it last. Envoy then reads the filter's configuration, with all of
# toolgate's settings, from filter.yaml in FILTER_FOLDER. Start from the filter.yaml beside this file.
#
# To change the .wasm or a setting, write a new file and `mv` it over the old one, or update the ConfigMap that is
# mounted as the folder. Running requests finish on the old filter, so for that time memory is needed for both. If the
# new one does not load, Envoy logs why and keeps the old one.
#
# scripts/configure and the image read the file too. If it lacks a setting that another overlay or SETTINGS gives, they
# stop and print that setting. Envoy makes no such check when it reloads, so first run scripts/configure with the new
# file's folder.
envoy:
  node: {id: toolgate, cluster: toolgate}
clients:
  http_filters:
    - name: toolgate
      config_discovery:
        type_urls: [type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm]
        config_source:
          path_config_source:
            path: ${FILTER_FOLDER}/filter.yaml
            watched_directory: {path: "${FILTER_FOLDER}"}
