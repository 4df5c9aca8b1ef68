"""The settings of service levels and monitoring."""

from dataclasses import dataclass

from navmetrics_ros.core.settings.schema import setting


@dataclass(frozen=True)
class SlaSettings:
    """`sla.*`: the service-level rules."""

    rules_file: str = setting("", "SLA rules in YAML, for the diagnostics and the monitor.")


@dataclass(frozen=True)
class MetricsSettings:
    """`metrics.*`: the Prometheus endpoint."""

    port: int = setting(0, "Serve /metrics, and the monitor's page, here. 0: off.", high=65535)
    host: str = setting("127.0.0.1", "The address that /metrics binds to.")
