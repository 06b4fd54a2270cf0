# Alerts on the output of `nodelint check --format prometheus`, from the timer or from the DaemonSet.
groups:
  - name: nodelint
    rules:
      - alert: NodelintError
        expr: sum without (path, fix) (nodelint_rule_findings{severity="error"}) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.rule }} on {{ $labels.instance }}"
          description: "A daemon or pod sandboxes will fail. Run `nodelint check` on the node."
      - alert: NodelintWarning
        expr: sum without (path, fix) (nodelint_rule_findings{severity="warning"}) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rule }} on {{ $labels.instance }}"
          description: "There is a race, or a setting is ignored. Run `nodelint check` on the node."
      - alert: NodelintStale
        expr: time() - nodelint_last_run_timestamp_seconds > 1800
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "nodelint has not finished a check on {{ $labels.instance }} for 30 minutes"
          description: "Its metrics are out of date. See the log of nodelint-metrics.service, or of the pod."
      - alert: NodelintAbsent
        expr: absent(nodelint_last_run_timestamp_seconds)
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "No node reports nodelint's metrics"
          description: "The other nodelint alerts cannot fire. Check the scrape configuration."
