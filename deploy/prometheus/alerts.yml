# Every worker reports the same muster_resources, hence max. Counters are each worker's own, hence sum.
groups:
  - name: muster
    rules:
      # A worker keeps its last reading when it cannot take another, so the newest counts.
      - record: muster:quota_taken:ratio
        expr: |
          max by (scope, cloud, resource) (
            (muster_quota_used + muster_quota_reserved) / (muster_quota_limit > 0)
            and on (instance, scope) topk by (scope) (1, muster_quota_read_timestamp_seconds)
          )

      - alert: MusterHasNoWorker
        expr: absent(up{job="muster"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Muster worker is running, so nothing is built, healed or deleted.

      - alert: MusterCannotReachTemporal
        expr: max(muster_temporal_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Muster worker can reach Temporal.

      - alert: MusterCannotListWorkflows
        expr: max(muster_visibility_up) == 0 and max(muster_temporal_up) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Temporal's visibility store does not answer, so nothing is audited and nothing new can start.

      - alert: MusterNeedsAPerson
        expr: max by (kind, phase) (muster_resources{phase=~"Blocked|Failed"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} of kind {{ $labels.kind }} in phase {{ $labels.phase }}. See "muster get".'

      - alert: MusterIsNotRecovering
        expr: max by (kind) (muster_resources{phase=~"Backoff|Degraded"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'A {{ $labels.kind }} has been failing for 30 minutes. See "muster explain".'

      - alert: MusterKeepsFailing
        expr: sum by (reason) (increase(muster_failures_total[1h])) > 20
        labels: { severity: warning }
        annotations:
          summary: More than 20 failures with {{ $labels.reason }} in the last hour.

      - alert: MusterQuotaNearlyFull
        expr: muster:quota_taken:ratio > 0.9
        for: 15m
        labels: { severity: info }
        annotations:
          summary: '{{ $labels.cloud }} has less than a tenth of its {{ $labels.resource }} left.'

      - alert: MusterCloudIsFailing
        expr: |
          sum by (cloud, service) (rate(muster_api_requests_total{status=~"5..|none"}[10m]))
            / sum by (cloud, service) (rate(muster_api_requests_total[10m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over a quarter of the requests to {{ $labels.service }} of {{ $labels.cloud }} fail.
