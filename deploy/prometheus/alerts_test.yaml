# promtool test rules alerts_test.yaml
# In each test the instance "bad" must fire, and "good", which comes close, must not.
rule_files: [alerts.yaml]
evaluation_interval: 30s

tests:
  - interval: 30s
    input_series:
      - { series: 'axdsp_resets_total{job="axdsp", instance="bad", reason="labels"}', values: 0+20x30 }
      - { series: 'axdsp_resets_total{job="axdsp", instance="bad", reason="axis"}', values: 0+20x30 }
      - { series: 'axdsp_resets_total{job="axdsp", instance="good", reason="first"}', values: 0+900x30 }
      - { series: 'axdsp_resets_total{job="axdsp", instance="good", reason="labels"}', values: 0 0 5000+0x28 }
    alert_rule_test:
      - { alertname: AxdspResetStorm, eval_time: 4m }
      - alertname: AxdspResetStorm
        eval_time: 8m
        exp_alerts:
          - exp_labels: { job: axdsp, instance: bad, severity: warning }
            exp_annotations:
              summary: Stages on bad keep losing their state to layout changes or gaps.

  - interval: 30s
    input_series:
      - { series: 'axdsp_queue_depth{instance="bad"}', values: 12+0x20 }
      - { series: 'axdsp_workers{instance="bad"}', values: 2+0x20 }
      - { series: 'axdsp_queue_depth{instance="good"}', values: 12+0x20 }
      - { series: 'axdsp_workers{instance="good"}', values: 8+0x20 }
    alert_rule_test:
      - { alertname: AxdspFallingBehind, eval_time: 1m }
      - alertname: AxdspFallingBehind
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: bad, severity: critical }
            exp_annotations:
              summary: Requests on bad arrive faster than its workers answer them.

  - interval: 30s
    input_series:
      - { series: 'axdsp_request_duration_seconds_bucket{instance="bad", le="0.025"}', values: 0+980x40 }
      - { series: 'axdsp_request_duration_seconds_bucket{instance="bad", le="0.05"}', values: 0+1000x40 }
      - { series: 'axdsp_request_duration_seconds_bucket{instance="bad", le="+Inf"}', values: 0+1000x40 }
      - { series: 'axdsp_request_duration_seconds_bucket{instance="good", le="0.025"}', values: 0+995x40 }
      - { series: 'axdsp_request_duration_seconds_bucket{instance="good", le="+Inf"}', values: 0+1000x40 }
    alert_rule_test:
      - alertname: AxdspSlowReplies
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: bad, severity: warning }
            exp_annotations:
              summary: Over 1% of the requests on bad take more than 25 ms.

  - interval: 30s
    input_series:
      - { series: 'axdsp_memory_bytes{instance="bad"}', values: 95+0x20 }
      - { series: 'axdsp_max_memory_bytes{instance="bad"}', values: 100+0x20 }
      - { series: 'axdsp_sessions{instance="bad"}', values: 1000+0x20 }
      - { series: 'axdsp_max_sessions{instance="bad"}', values: 1024+0x20 }
      - { series: 'axdsp_connections{instance="good"}', values: 89+0x20 }
      - { series: 'axdsp_max_connections{instance="good"}', values: 100+0x20 }
    alert_rule_test:
      - alertname: AxdspNearLimit
        eval_time: 6m
        exp_alerts:
          - exp_labels: { instance: bad, limit: max-memory, severity: warning }
            exp_annotations: { summary: bad has used over 90% of --max-memory. }
          - exp_labels: { instance: bad, limit: max-sessions, severity: warning }
            exp_annotations: { summary: bad has used over 90% of --max-sessions. }

  - interval: 30s
    input_series:
      - { series: 'up{job="axdsp", instance="bad"}', values: 1 0+0x10 }
      - { series: 'up{job="axdsp", instance="good"}', values: 1 1 1 1 1 0 0 1 }
    alert_rule_test:
      - alertname: AxdspDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: axdsp, instance: bad, severity: critical }
            exp_annotations: { summary: Prometheus cannot reach bad. }
