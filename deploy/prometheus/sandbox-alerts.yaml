# Alerts on containerd's own metrics: set `[metrics] address`, and scrape /v1/metrics. The last uses the kubelet's.
groups:
  - name: nodelint-sandboxes
    rules:
      # NotFound is the normal answer when the kubelet stops or removes a sandbox twice.
      - record: instance_method:containerd_sandbox_failures:rate5m
        expr: >-
          sum without (grpc_code, grpc_service, grpc_type) (
            rate(grpc_server_handled_total{grpc_method="RunPodSandbox", grpc_code!="OK"}[5m])
            or rate(grpc_server_handled_total{grpc_method="StopPodSandbox", grpc_code!~"OK|NotFound"}[5m])
            or rate(grpc_server_handled_total{grpc_method="RemovePodSandbox", grpc_code!~"OK|NotFound"}[5m])
          )
      - alert: RunPodSandboxFailing
        expr: instance_method:containerd_sandbox_failures:rate5m{grpc_method="RunPodSandbox"} > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "Pod sandboxes do not start on {{ $labels.instance }}"
          description: "Pods stay in ContainerCreating. Run `nodelint diagnose` on the node."
      - alert: StopPodSandboxFailing
        expr: instance_method:containerd_sandbox_failures:rate5m{grpc_method="StopPodSandbox"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Pod sandboxes do not stop on {{ $labels.instance }}"
          description: "Pods stay in Terminating and keep their addresses. Run `nodelint diagnose` on the node."
      - alert: RemovePodSandboxFailing
        expr: instance_method:containerd_sandbox_failures:rate5m{grpc_method="RemovePodSandbox"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Pod sandboxes are not removed on {{ $labels.instance }}"
          description: "Dead sandboxes pile up and slow the kubelet. Run `nodelint diagnose` on the node."
      # Each pod keeps its init containers, and the last dead instance of each other container.
      - alert: ContainersLeftOver
        expr: >-
          sum without (container_state) (kubelet_running_containers{container_state!="running"})
          > 100 + 5 * kubelet_running_pods
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} containers that do not run are left on {{ $labels.instance }}"
          description: "The kubelet cannot collect them, or finished Jobs are kept. Run `nodelint diagnose` on the node."
