# Scrapes `navmetrics fleet` or the fleet monitor. Merge this into your own configuration.
rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: navmetrics
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:8642"]
        # Alerts link to the target. If people reach the status page elsewhere, say where:
        # labels: {status_page: "https://fleet.example.com"}
