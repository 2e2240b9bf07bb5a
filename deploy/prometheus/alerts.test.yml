# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: two workers do not double a count
    interval: 1m
    input_series:
      - { series: 'muster_resources{instance="a", kind="Server", phase="Blocked"}', values: 2x10 }
      - { series: 'muster_resources{instance="b", kind="Server", phase="Blocked"}', values: 2x10 }
    alert_rule_test:
      - alertname: MusterNeedsAPerson
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, kind: Server, phase: Blocked }
            exp_annotations: { summary: '2 of kind Server in phase Blocked. See "muster get".' }

  - name: the newest reading of a quota counts
    interval: 1m
    input_series:
      - { series: 'muster_quota_read_timestamp_seconds{instance="old", scope="p"}', values: '100' }
      - { series: 'muster_quota_limit{instance="old", scope="p", cloud="c", resource="cores"}', values: '10' }
      - { series: 'muster_quota_used{instance="old", scope="p", cloud="c", resource="cores"}', values: '10' }
      - { series: 'muster_quota_reserved{instance="old", scope="p", cloud="c", resource="cores"}', values: '0' }
      - { series: 'muster_quota_read_timestamp_seconds{instance="new", scope="p"}', values: '200' }
      - { series: 'muster_quota_limit{instance="new", scope="p", cloud="c", resource="cores"}', values: '10' }
      - { series: 'muster_quota_used{instance="new", scope="p", cloud="c", resource="cores"}', values: '3' }
      - { series: 'muster_quota_reserved{instance="new", scope="p", cloud="c", resource="cores"}', values: '2' }
    promql_expr_test:
      - expr: muster:quota_taken:ratio
        eval_time: 0m
        exp_samples:
          - { labels: 'muster:quota_taken:ratio{scope="p", cloud="c", resource="cores"}', value: 0.5 }

  - name: one worker of two is enough, and none is not
    interval: 1m
    input_series:
      - { series: 'up{job="muster", instance="a"}', values: 0x20 }
      - { series: 'up{job="muster", instance="b"}', values: 1x9 0x10 }
    alert_rule_test:
      - { alertname: MusterHasNoWorker, eval_time: 9m, exp_alerts: [] }
      - alertname: MusterHasNoWorker
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: 'No Muster worker is running, so nothing is built, healed or deleted.' }

  - name: Temporal answers, but its lists do not
    interval: 1m
    input_series:
      - { series: 'muster_temporal_up{instance="a"}', values: 1x10 }
      - { series: 'muster_visibility_up{instance="a"}', values: 0x10 }
    alert_rule_test:
      - alertname: MusterCannotListWorkflows
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Temporal's visibility store does not answer, so nothing is audited and nothing new can start.
