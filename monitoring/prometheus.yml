global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # One job for each service, with a name that starts with camelcards.
  - job_name: camelcards
    static_configs:
      - targets: ["127.0.0.1:8000"]
    # If the service has keys, this file holds one with the scope `metrics`.
    # authorization: { credentials_file: metrics.key }
