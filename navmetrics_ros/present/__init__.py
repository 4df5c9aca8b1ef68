"""Results for people and for Prometheus: text, the report and the status site."""
