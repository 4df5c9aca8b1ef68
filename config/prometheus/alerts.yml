# The states come from your SLA rules and are already steady, so no threshold is repeated here.
# A monitor that is down takes its series along. Critical alerts then stay as they were, or every
# robot would seem to have recovered.
groups:
  - name: navmetrics
    rules:
      - alert: NavmetricsSourceDown
        expr: navmetrics_source_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the runs, so its SLA state is out of date"
          link: &fleet_page >-
            {{ or $labels.status_page (print "http://" $labels.instance) }}/

      - alert: NavmetricsDown
        expr: up{job="navmetrics"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          link: *fleet_page

      - alert: RobotSlaBreached
        expr: |
          navmetrics_robot_objective_state == 3
          or max without (alertname, alertstate, severity)
            (ALERTS{alertname="RobotSlaBreached", alertstate="firing"} and on (job, instance) up == 0)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.robot }} breaks its {{ $labels.objective }} objective"
          link: &robot_page >-
            {{ or $labels.status_page (print "http://" $labels.instance) }}/robot?name={{ urlquery $labels.robot }}

      - alert: RobotSlaAtRisk
        expr: navmetrics_robot_objective_state == 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.robot }} is using up its {{ $labels.objective }} error budget"
          link: *robot_page

      - alert: FleetSlaBreached
        expr: |
          navmetrics_fleet_objective_state == 3
          or max without (alertname, alertstate, severity)
            (ALERTS{alertname="FleetSlaBreached", alertstate="firing"} and on (job, instance) up == 0)
        labels: {severity: critical}
        annotations:
          summary: "The fleet breaks its {{ $labels.objective }} objective"
          link: *fleet_page

      - alert: FleetSlaAtRisk
        expr: navmetrics_fleet_objective_state == 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The fleet is using up its {{ $labels.objective }} error budget"
          link: *fleet_page

      # After an outage of the database, robots need a moment to report again.
      - alert: RobotSilent
        expr: |
          navmetrics_robot_alert{alert="silent"} == 1
          or max without (alertname, alertstate, severity)
            (ALERTS{alertname="RobotSilent", alertstate="firing"} and on (job, instance) up == 0)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.robot }} has gone silent"
          link: *robot_page

      - alert: RobotNotArriving
        expr: |
          navmetrics_robot_alert{alert="no_arrival"} == 1
          or max without (alertname, alertstate, severity)
            (ALERTS{alertname="RobotNotArriving", alertstate="firing"} and on (job, instance) up == 0)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.robot }} is alive, but has not arrived anywhere for too long"
          link: *robot_page

      - alert: RobotNameClash
        expr: navmetrics_robot_alert{alert="name_clash"} == 1
        labels: {severity: warning}
        annotations:
          summary: "Two robots call themselves {{ $labels.robot }}"
          link: *robot_page

      - alert: RobotRunsRefused
        expr: increase(navmetrics_robot_refused_runs_total[1h]) > 0 or navmetrics_robot_unreadable_runs > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.robot }} sent runs that are malformed or too large"
          link: *robot_page

      - alert: RobotClockOff
        expr: abs(navmetrics_robot_clock_offset_seconds) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.robot }} is more than five minutes off"
          link: *robot_page
