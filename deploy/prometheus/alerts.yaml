# Alert rules for axdsp-server. docs/monitoring.md says what to do about each.
groups:
  - name: axdsp
    rules:
      - alert: AxdspResetStorm
        # A session's first chunk and the resets that clients ask for are no fault.
        expr: |
          sum by (job, instance) (rate(axdsp_resets_total{reason!~"first|requested|settings"}[2m])) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Stages on {{ $labels.instance }} keep losing their state to layout changes or gaps.

      - alert: AxdspFallingBehind
        expr: |
          avg_over_time(axdsp_queue_depth[2m]) > 4 * axdsp_workers
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Requests on {{ $labels.instance }} arrive faster than its workers answer them.

      - alert: AxdspSlowReplies
        expr: |
          histogram_quantile(0.99,
            sum by (job, instance, le) (rate(axdsp_request_duration_seconds_bucket[5m]))) > 0.025
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over 1% of the requests on {{ $labels.instance }} take more than 25 ms.

      - alert: AxdspNearLimit
        expr: |
          label_replace(axdsp_memory_bytes / axdsp_max_memory_bytes, "limit", "max-memory", "", "") > 0.9
          or label_replace(axdsp_sessions / axdsp_max_sessions, "limit", "max-sessions", "", "") > 0.9
          or label_replace(axdsp_connections / axdsp_max_connections, "limit", "max-connections", "", "") > 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has used over 90% of --{{ $labels.limit }}."

      - alert: AxdspDown
        expr: up{job="axdsp"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot reach {{ $labels.instance }}.
