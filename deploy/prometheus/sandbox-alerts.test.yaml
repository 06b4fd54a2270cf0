# promtool test rules sandbox-alerts.test.yaml
rule_files: [sandbox-alerts.yaml]
tests:
  - name: calls that keep failing fire; successes, a short burst and NotFound do not
    interval: 1m
    input_series:
      - series: grpc_server_handled_total{instance="broken", grpc_method="RunPodSandbox", grpc_code="Unknown"}
        values: 0+4x30
      - series: grpc_server_handled_total{instance="broken", grpc_method="StopPodSandbox", grpc_code="Unknown"}
        values: 0+30x30
      - series: grpc_server_handled_total{instance="broken", grpc_method="RemovePodSandbox", grpc_code="DeadlineExceeded"}
        values: 0+1x30
      - series: grpc_server_handled_total{instance="healthy", grpc_method="RunPodSandbox", grpc_code="OK"}
        values: 0+4x30
      - series: grpc_server_handled_total{instance="healthy", grpc_method="RunPodSandbox", grpc_code="Unknown"}
        values: 0 3 6x28
      - series: grpc_server_handled_total{instance="healthy", grpc_method="StopPodSandbox", grpc_code="NotFound"}
        values: 0+1x30
      - series: grpc_server_handled_total{instance="healthy", grpc_method="RemovePodSandbox", grpc_code="NotFound"}
        values: 0+1x30
    alert_rule_test:
      - {eval_time: 8m, alertname: RunPodSandboxFailing, exp_alerts: []}
      - eval_time: 12m
        alertname: RunPodSandboxFailing
        exp_alerts:
          - exp_labels: {instance: broken, grpc_method: RunPodSandbox, severity: critical}
            exp_annotations:
              summary: Pod sandboxes do not start on broken
              description: "Pods stay in ContainerCreating. Run `nodelint diagnose` on the node."
      - {eval_time: 12m, alertname: StopPodSandboxFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: StopPodSandboxFailing
        exp_alerts:
          - exp_labels: {instance: broken, grpc_method: StopPodSandbox, severity: warning}
            exp_annotations:
              summary: Pod sandboxes do not stop on broken
              description: "Pods stay in Terminating and keep their addresses. Run `nodelint diagnose` on the node."
      - {eval_time: 12m, alertname: RemovePodSandboxFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: RemovePodSandboxFailing
        exp_alerts:
          - exp_labels: {instance: broken, grpc_method: RemovePodSandbox, severity: warning}
            exp_annotations:
              summary: Pod sandboxes are not removed on broken
              description: "Dead sandboxes pile up and slow the kubelet. Run `nodelint diagnose` on the node."
  - name: far more dead containers than the pods account for fire
    interval: 1m
    input_series:
      - {series: 'kubelet_running_containers{instance="broken", container_state="exited"}', values: 400x70}
      - {series: 'kubelet_running_containers{instance="broken", container_state="unknown"}', values: 20x70}
      - {series: 'kubelet_running_pods{instance="broken"}', values: 20x70}
      - {series: 'kubelet_running_containers{instance="busy", container_state="exited"}', values: 400x70}
      - {series: 'kubelet_running_containers{instance="busy", container_state="running"}', values: 400x70}
      - {series: 'kubelet_running_pods{instance="busy"}', values: 110x70}
    alert_rule_test:
      - {eval_time: 30m, alertname: ContainersLeftOver, exp_alerts: []}
      - eval_time: 65m
        alertname: ContainersLeftOver
        exp_alerts:
          - exp_labels: {instance: broken, severity: warning}
            exp_annotations:
              summary: 420 containers that do not run are left on broken
              description: "The kubelet cannot collect them, or finished Jobs are kept. Run `nodelint diagnose` on the node."
