# promtool test rules nodelint-alerts.test.yaml
rule_files: [nodelint-alerts.yaml]
tests:
  - name: a lasting error or warning fires once for each rule and node, and advice never does
    interval: 1m
    input_series:
      - series: nodelint_rule_findings{instance="a", rule="r", severity="error", path="/x", fix="safe"}
        values: 1x70
      - series: nodelint_rule_findings{instance="a", rule="r", severity="error", path="/y", fix="none"}
        values: 1x70
      - series: nodelint_rule_findings{instance="b", rule="w", severity="warning", path="/x", fix="none"}
        values: 1x70
      - series: nodelint_rule_findings{instance="c", rule="i", severity="info", path="/x", fix="none"}
        values: 1x70
      - series: nodelint_rule_findings{instance="mended", rule="r", severity="error", path="/x", fix="safe"}
        values: 1x5 stale
    alert_rule_test:
      - {eval_time: 5m, alertname: NodelintError, exp_alerts: []}
      - eval_time: 15m
        alertname: NodelintError
        exp_alerts:
          - exp_labels: {instance: a, rule: r, severity: critical}
            exp_annotations:
              summary: r on a
              description: "A daemon or pod sandboxes will fail. Run `nodelint check` on the node."
      - {eval_time: 30m, alertname: NodelintWarning, exp_alerts: []}
      - eval_time: 65m
        alertname: NodelintWarning
        exp_alerts:
          - exp_labels: {instance: b, rule: w, severity: warning}
            exp_annotations:
              summary: w on b
              description: "There is a race, or a setting is ignored. Run `nodelint check` on the node."
  - name: a file that is no longer written fires
    interval: 1m
    input_series:
      - series: nodelint_last_run_timestamp_seconds{instance="stuck"}
        values: 0x60
      - series: nodelint_last_run_timestamp_seconds{instance="running"}
        values: 0+60x60
    alert_rule_test:
      - eval_time: 40m
        alertname: NodelintStale
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations:
              summary: nodelint has not finished a check on stuck for 30 minutes
              description: Its metrics are out of date. See the log of nodelint-metrics.service, or of the pod.
      - {eval_time: 40m, alertname: NodelintAbsent, exp_alerts: []}
  - name: no metrics at all fires
    alert_rule_test:
      - eval_time: 35m
        alertname: NodelintAbsent
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No node reports nodelint's metrics
              description: The other nodelint alerts cannot fire. Check the scrape configuration.
