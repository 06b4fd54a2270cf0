# Set both images to your build of the Containerfile, then: kubectl apply -f daemonset.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: nodelint
  labels:
    # No lower level admits a hostPath volume.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodelint
  namespace: nodelint
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodelint
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodelint
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        prometheus.io/path: /metrics.txt
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 2
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      containers:
        # Sees the host and listens on nothing. As root with no capability, it reads the files that root owns.
        - name: check
          image: registry.example/nodelint:latest
          command:
            - sh
            - -c
            - |
              while true; do
                nodelint check --root /host --format prometheus --output /metrics/metrics.txt --fail-on never
                sleep 300
              done
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 5m, memory: 48Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - name: host
              mountPath: /host
              readOnly: true
              # Covers the mounts below / too. Remove this line for Kubernetes 1.29.
              recursiveReadOnly: IfPossible
            - name: metrics
              mountPath: /metrics
        # Listens, and sees nothing but the metrics.
        - name: serve
          image: registry.example/nodelint:latest
          command: [python3, -m, http.server, --directory, /metrics, "8080"]
          ports:
            - name: metrics
              containerPort: 8080
          readinessProbe:
            httpGet: {path: /metrics.txt, port: metrics}
            periodSeconds: 30
          securityContext:
            runAsUser: 65534
            runAsGroup: 65534
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 1m, memory: 24Mi}
            limits: {memory: 64Mi}
          volumeMounts:
            - name: metrics
              mountPath: /metrics
              readOnly: true
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
        - name: metrics
          emptyDir: {sizeLimit: 8Mi}
