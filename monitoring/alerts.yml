# docs/monitoring.md says how to load these alerts.
#
# Each API counts its own requests, so rules add those up. Stored figures are the same from every API.
# `unless ALERTS` keeps a rule quiet while an earlier one names the cause.
groups:
  - name: camelcards
    rules:
      - alert: CamelcardsDown
        expr: up{job=~"camelcards.*"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} gives no metrics: it or its database is gone, or the schema is behind."
          description: Run `camelcards status`, which says which.

      - alert: CamelcardsCannotWrite
        expr: min by (job) (camelcards_database_writable) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The database refuses writes.
          description: Run `camelcards status` for the cause. Make room, or point the service at the primary.

      - alert: CamelcardsBrokerDown
        expr: min by (job) (camelcards_broker_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Redis does not answer.
          description: Start Redis, or check CAMELCARDS_BROKER_URL. Jobs are accepted, and run when it is back.

      - alert: CamelcardsNoWorkers
        expr: |
          max by (job) (camelcards_workers) == 0
          unless on (job) ALERTS{alertname="CamelcardsCannotWrite"}
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No worker is alive.
          description: Start `camelcards worker`.

      - alert: CamelcardsProjectFlooding
        expr: |
          max by (job, project) (camelcards_project_jobs{status="queued"}) > 1000
          > on (job) group_left 0.8 * max by (job) (camelcards_jobs{status="queued"})
          unless on (job) ALERTS{alertname=~"Camelcards(CannotWrite|BrokerDown|NoWorkers)"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The project {{ $labels.project }} has {{ $value }} queued jobs."
          description: Other projects still get their turns. Add workers, or lower its backlog limit.

      - alert: CamelcardsJobsWaiting
        expr: |
          max by (job) (camelcards_oldest_queued_job_age_seconds) > 300
          unless on (job) ALERTS{alertname=~"Camelcards(CannotWrite|BrokerDown|NoWorkers|ProjectFlooding)"}
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A job has waited for {{ $value | humanizeDuration }}."
          description: Add workers. If they are idle, check that they have the API's broker.

      - alert: CamelcardsWorkersDying
        expr: max by (job) (round(increase(camelcards_job_retries_total[15m]))) > 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} jobs lost their worker in 15 minutes."
          description: Look in the workers' logs for a lack of memory or disk.

      - alert: CamelcardsDutyFailing
        expr: max by (job, duty) (camelcards_duty_failing) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The sweeper's duty {{ $labels.duty }} keeps failing."
          description: Run `camelcards status`, which gives the cause.

      - alert: CamelcardsWebhooksStuck
        expr: |
          max by (job) (camelcards_oldest_pending_delivery_age_seconds) > 900
          unless on (job) ALERTS{alertname=~"Camelcards(CannotWrite|NoWorkers)"}
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A webhook delivery has been owed for {{ $value | humanizeDuration }}."
          description: A receiver is down, and `camelcards status` names its webhook. Mend it, or disable the webhook.

      - alert: CamelcardsServerErrors
        expr: |
          sum by (job) (rate(camelcards_requests_total{status=~"5.."}[5m]))
          / sum by (job) (rate(camelcards_requests_total[5m])) > 0.05
          unless on (job) ALERTS{alertname=~"Camelcards(Down|CannotWrite)"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get a 5xx."
          description: The dashboard shows which routes, and the API's log has the cause. For too_busy, add API processes.
