# An Istio gateway for toolgate alone. If Istio cannot pull the filter's image it denies every request on the gateway,
# so do not use the shared ingress.
apiVersion: v1
kind: Namespace
metadata: {name: toolgate}
---
apiVersion: v1
kind: Service
metadata: {name: toolgate, namespace: toolgate}
spec:
  # Add `type: LoadBalancer` for clients outside the cluster.
  selector: {istio: toolgate}
  ports:
    - {name: https, port: 443, targetPort: 8443}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: toolgate, namespace: toolgate}
spec:
  replicas: 2
  selector:
    matchLabels: {istio: toolgate}
  template:
    metadata:
      labels: {istio: toolgate, sidecar.istio.io/inject: "true"}
      annotations:
        inject.istio.io/templates: gateway
        # The memory budgets are for two workers. A stopping proxy waits for its streams, not just for 5 s.
        proxy.istio.io/config: |
          concurrency: 2
          proxyMetadata: {EXIT_ON_ZERO_ACTIVE_CONNECTIONS: "true"}
          extraStatTags: [dialect, outcome, step, result, status, model, kind]
    spec:
      serviceAccountName: toolgate
      terminationGracePeriodSeconds: 600
      containers:
        - name: istio-proxy
          image: auto  # Istio fills this in
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: toolgate, namespace: toolgate}
---
# Lets the gateway read its TLS certificate.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: toolgate, namespace: toolgate}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: toolgate, namespace: toolgate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: toolgate}
subjects:
  - {kind: ServiceAccount, name: toolgate, namespace: toolgate}
