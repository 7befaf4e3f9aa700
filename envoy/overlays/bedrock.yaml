# Amazon Bedrock, with a Bedrock API key from AWS_BEARER_TOKEN_BEDROCK in Envoy's environment.
#
#   UPSTREAM=https://bedrock-runtime.REGION.amazonaws.com/anthropic
#
# A model's id is an inference profile, such as global.anthropic.claude-sonnet-5-5.
include: [operator-key]
needs: [UPSTREAM]

envoy:
  static_resources:
    secrets:
      - name: operator-key
        generic_secret:
          secret: {environment_variable: AWS_BEARER_TOKEN_BEDROCK}

# No token counts and no model list: this endpoint has neither, and can answer 200 to a path that it does not know.
host:
  routes:
    - name: messages
      match:
        headers:
          - name: ":path"
            string_match:
              safe_regex: {regex: '(/v1/messages|(/v1)?/+(chat/completions|responses)/*)(\?.*)?'}
