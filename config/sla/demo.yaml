# The rules of `navmetrics demo --robots 3`: lenient, as each robot makes only five runs.
window: 20 runs
min_runs: 5

robot:
  sla_compliance: {min: 55%}
  success_rate: {min: 55%}
  spl: {min: 0.45}

fleet:
  success_rate: {min: 40%}
silent_after: never  # the demo's evaluators have stopped by the time it shows the fleet
