# Takes the operator's key from key.yaml in KEY_FOLDER, and again whenever a file is moved into that folder.
# List it after the overlay whose key it replaces. ../recipes/key.yaml shows the file.
include: [operator-key]

envoy:
  node: {id: toolgate, cluster: toolgate}
  static_resources: {secrets: null}

upstream:
  typed_extension_protocol_options:
    envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
      http_filters:
        - name: credential
          typed_config:
            credential:
              typed_config:
                credential:
                  sds_config:
                    path_config_source:
                      path: ${KEY_FOLDER}/key.yaml
                      watched_directory: {path: "${KEY_FOLDER}"}
