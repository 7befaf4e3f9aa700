# Microsoft Foundry, with the resource's key from ANTHROPIC_FOUNDRY_API_KEY in Envoy's environment.
#
#   UPSTREAM=https://RESOURCE.services.ai.azure.com/anthropic
#
# A model's id is the deployment's name.
include: [operator-key]
needs: [UPSTREAM]

envoy:
  static_resources:
    secrets:
      - name: operator-key
        generic_secret:
          secret: {environment_variable: ANTHROPIC_FOUNDRY_API_KEY}
