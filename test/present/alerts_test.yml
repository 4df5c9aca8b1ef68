# For `promtool test rules`, beside a copy of alerts.yml. Samples are a minute apart.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'navmetrics_robot_objective_state{instance="m:1", robot="a", objective="spl"}', values: "0 1 2x6 3 0"}
      - {series: 'navmetrics_fleet_objective_state{status_page="https://f", objective="spl"}', values: "0 1 2x6 3 0"}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 6m, exp_samples: []}
      - {expr: count(ALERTS), eval_time: 10m, exp_samples: []}
    alert_rule_test:
      - alertname: RobotSlaAtRisk
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: "m:1", robot: a, objective: spl, severity: warning}
            exp_annotations:
              summary: a is using up its spl error budget
              link: http://m:1/robot?name=a
      - alertname: FleetSlaAtRisk
        eval_time: 7m
        exp_alerts:
          - exp_labels: {status_page: "https://f", objective: spl, severity: warning}
            exp_annotations:
              summary: The fleet is using up its spl error budget
              link: https://f/
      - alertname: RobotSlaBreached
        eval_time: 9m
        exp_alerts:
          - exp_labels: {instance: "m:1", robot: a, objective: spl, severity: critical}
            exp_annotations:
              summary: a breaks its spl objective
              link: http://m:1/robot?name=a
      - alertname: FleetSlaBreached
        eval_time: 9m
        exp_alerts:
          - exp_labels: {status_page: "https://f", objective: spl, severity: critical}
            exp_annotations:
              summary: The fleet breaks its spl objective
              link: https://f/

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

  # The monitor m is down for an hour, and n stays up while its robot is retired.
  - interval: 1m
    input_series:
      - {series: 'up{job="navmetrics", instance="m"}', values: "1x4 0x59 1x5"}
      - {series: 'up{job="navmetrics", instance="n"}', values: "1x70"}
      - series: navmetrics_robot_objective_state{job="navmetrics", instance="n", robot="b"}
        values: 3x4 stale
      - series: navmetrics_robot_objective_state{job="navmetrics", instance="m", robot="a"}
        values: &breach 3x4 stale _x59 0x5
      - {series: 'navmetrics_fleet_objective_state{job="navmetrics", instance="m"}', values: *breach}
      - series: navmetrics_robot_alert{job="navmetrics", instance="m", robot="a", alert="silent"}
        values: &raised 1x4 stale _x59 0x5
      - series: navmetrics_robot_alert{job="navmetrics", instance="m", robot="a", alert="no_arrival"}
        values: *raised
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{instance="m"}', value: 5}]
      - {expr: count(ALERTS), eval_time: 66m, exp_samples: []}
