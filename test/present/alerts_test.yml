# For `promtool test rules`, beside a copy of alerts.yml. Samples are a minute apart.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'navmetrics_robot_objective_state{robot="a", objective="spl"}', values: "0 1 2x6 3 0"}
      - {series: 'navmetrics_fleet_objective_state{objective="spl"}', values: "0 1 2x6 3 0"}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 6m, exp_samples: []}
      - {expr: count(ALERTS), eval_time: 10m, exp_samples: []}
    alert_rule_test:
      - alertname: RobotSlaAtRisk
        eval_time: 7m
        exp_alerts:
          - exp_labels: {robot: a, objective: spl, severity: warning}
            exp_annotations: {summary: a is using up its spl error budget}
      - alertname: FleetSlaAtRisk
        eval_time: 7m
        exp_alerts:
          - exp_labels: {objective: spl, severity: warning}
            exp_annotations: {summary: The fleet is using up its spl error budget}
      - alertname: RobotSlaBreached
        eval_time: 9m
        exp_alerts:
          - exp_labels: {robot: a, objective: spl, severity: critical}
            exp_annotations: {summary: a breaks its spl objective}
      - alertname: FleetSlaBreached
        eval_time: 9m
        exp_alerts:
          - exp_labels: {objective: spl, severity: critical}
            exp_annotations: {summary: The fleet breaks its spl objective}

  - interval: 1m
    input_series:
      - {series: 'navmetrics_robot_alert{robot="a", alert="silent"}', values: "0 1 0 1x20"}
      - {series: 'navmetrics_robot_alert{robot="a", alert="no_arrival"}', values: "0x2 1x20"}
      - {series: 'navmetrics_robot_alert{robot="a", alert="name_clash"}', values: "0x2 1x20"}
      - {series: 'navmetrics_robot_refused_runs_total{robot="a"}', values: "7x2 8x20"}
      - {series: 'navmetrics_robot_clock_offset_seconds{robot="a"}', values: "20x2 -259200x20"}
      - {series: 'navmetrics_source_up{instance="m"}', values: "1 0 1 0x20"}
      - {series: 'up{job="navmetrics", instance="m"}', values: "1 0 1 0x20"}
      - {series: 'up{job="other", instance="n"}', values: "0x23"}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 1m, exp_samples: []}
      - {expr: count(ALERTS), eval_time: 2m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RobotSilent"}', value: 1}
          - {labels: '{alertname="RobotNotArriving"}', value: 1}
          - {labels: '{alertname="RobotNameClash"}', value: 1}
          - {labels: '{alertname="RobotRunsRefused"}', value: 1}
          - {labels: '{alertname="RobotClockOff"}', value: 1}
          - {labels: '{alertname="NavmetricsSourceDown"}', value: 1}
          - {labels: '{alertname="NavmetricsDown"}', value: 1}
