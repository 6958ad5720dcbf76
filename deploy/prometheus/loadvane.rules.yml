# These watch loadvane itself. The buildings' alarms go out by its own routes.
groups:
  - name: loadvane
    rules:
      - alert: LoadvaneDown
        expr: up{job="loadvane"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "loadvane at {{ $labels.instance }} does not answer, so no meter is watched."

      - alert: LoadvaneRestarting
        expr: changes(process_start_time_seconds{job="loadvane"}[1h]) > 3
        labels: {severity: warning}
        annotations:
          summary: "loadvane at {{ $labels.instance }} keeps restarting. Its log says why."

      - alert: LoadvanePartUnwell
        expr: loadvane_part_healthy == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.part }} of loadvane at {{ $labels.instance }} has a problem. Run loadvane status."

      - alert: LoadvaneHearsNothing
        # A daemon that is fed only from files has never connected.
        expr: increase(loadvane_readings_total[3h]) == 0 and loadvane_connections_total > 0
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: "loadvane at {{ $labels.instance }} has stored no reading for hours."

      - alert: LoadvaneBadMessages
        expr: increase(loadvane_bad_messages_total[1h]) > 0.1 * increase(loadvane_messages_total[1h])
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "loadvane at {{ $labels.instance }} cannot use over a tenth of its messages."

      - alert: LoadvaneLagging
        expr: loadvane_pipeline_lag_seconds >= 2 * 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Alarms for {{ $labels.site }} are {{ $value | humanizeDuration }} behind its readings."

      - alert: LoadvanePointsRefused
        expr: increase(loadvane_lines_refused_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "InfluxDB refused points from {{ $labels.instance }}. Mend the cause, then run loadvane resend."
