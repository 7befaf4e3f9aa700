# bedrock.yaml, with each request signed for AWS_REGION. Envoy finds AWS credentials as the AWS SDKs do.
#
# Two other routes to Claude start from this overlay, or with an API key from operator-key.yaml. Neither has been run.
#
#   Bedrock Mantle          UPSTREAM=https://bedrock-mantle.REGION.api.aws/anthropic
#                           Set `service_name: bedrock-mantle`. Ids look like anthropic.claude-opus-5-5.
#   Claude Platform on AWS  UPSTREAM=https://aws-external-anthropic.REGION.api.aws
#                           Set `service_name: aws-external-anthropic`, and add anthropic-workspace-id in the host's
#                           request_headers_to_add.
include: [bedrock]

envoy:
  static_resources: {secrets: null}

# On the cluster, so that the signature covers the final path and body, of retries and re-asks too.
upstream:
  typed_extension_protocol_options:
    envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
      http_filters:
        - {name: credential, delete: true}
        - name: sign
          before: codec
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.aws_request_signing.v3.AwsRequestSigning
            service_name: bedrock
            region: ${AWS_REGION}
            # What a proxy on the way may change.
            match_excluded_headers: [{prefix: x-envoy}, {prefix: x-forwarded}, {exact: x-request-id}, {exact: user-agent}]
