# Envoy with the filter, for a cluster with no mesh. Clients call http://toolgate.toolgate, with their own keys.
#
# It runs two pods, each with two workers in 1 GiB, under the `restricted` pod security standard. The variables are in
# kustomization.yaml, and keys go in the optional secret `toolgate`. A stopping pod gives the Service 5 s to drop it,
# which needs Kubernetes 1.30, and running requests the rest of 10 minutes.
#
# This folder uses the same namespace and names as ../istio/gateway/: apply one or the other.
apiVersion: v1
kind: Namespace
metadata:
  name: toolgate
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Service
metadata: {name: toolgate}
spec:
  selector: {app.kubernetes.io/name: toolgate}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: toolgate}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: toolgate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: toolgate}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9901", prometheus.io/path: /stats/prometheus}
    spec:
      automountServiceAccountToken: false
      # Otherwise a Service named `admin` or `metrics` would set the image's ADMIN_PORT or METRICS_PORT.
      enableServiceLinks: false
      # How long running streams have to finish.
      terminationGracePeriodSeconds: 600
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: toolgate}
      containers:
        - name: envoy
          image: registry.example.com/envoy-toolgate:0.3.0
          # The memory budgets are for two workers.
          args: [--concurrency, "2"]
          envFrom:
            - configMapRef: {name: toolgate}
            # For CLIENT_KEYS and ANTHROPIC_API_KEY, with the overlay operator-key.
            - secretRef: {name: toolgate, optional: true}
          ports:
            - {name: http, containerPort: 10000}
            - {name: metrics, containerPort: 9901}
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
          startupProbe:
            httpGet: {path: /ready, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          # Patient, since a worker that is busy with a large request answers late.
          livenessProbe:
            httpGet: {path: /ready, port: metrics}
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            # The image refuses new connections from SIGTERM on, so the Service must first stop sending them.
            preStop:
              sleep: {seconds: 5}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: toolgate}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: toolgate}
