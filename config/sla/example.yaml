# Service-level rules to start from. docs/sla.md explains every key.
window: 50 runs
min_runs: 20

silent_after: 5m
no_arrival_after: 2h

robot:
  sla_compliance: {min: 90%}
  success_rate: {min: 90%}
  spl: {min: 0.7}
  collision_rate: {max: 5%}
  duration_p95_s: {max: 300}
  cost_per_run: {max: 0.50}

fleet:
  window: 24h
  min_runs: 50
  sla_compliance: {min: 95%}
  collision_rate: {max: 2%}
  cost_per_run: {max: 0.25}
