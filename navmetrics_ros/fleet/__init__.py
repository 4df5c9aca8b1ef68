"""Live SLA monitoring: the status page, Prometheus metrics and diagnostics."""
