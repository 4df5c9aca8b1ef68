# Scrapes `navmetrics fleet` or the fleet monitor. Merge this into your own configuration.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: navmetrics
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:8642"]
