# The operator's key, for the overlay `key-file`. This is no overlay: copy it into KEY_FOLDER, with your key in it. To
# rotate the key, write a new file and `mv` it over the old one. Envoy needs no restart.
resources:
  - "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret
    name: operator-key
    generic_secret:
      secret: {inline_string: "THE-KEY"}
