# Pages for the alerts of alerts.yml. Put in your own receiver, or merge this into your configuration.
route:
  receiver: navmetrics
  # One page for each kind of alert and monitor, however many robots it lists.
  group_by: [alertname, instance]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h

receivers:
  - name: navmetrics
    webhook_configs:
      - url: http://127.0.0.1:5001/
        send_resolved: true
        # A page counts any more in `truncatedAlerts`. 0 lists them all.
        max_alerts: 500

inhibit_rules:
  # What a dead or blind monitor last said of its robots is out of date.
  - source_matchers: ['alertname =~ "NavmetricsDown|NavmetricsSourceDown"']
    target_matchers: ['alertname =~ "(Robot|FleetSla).+"']
    equal: [job, instance]
