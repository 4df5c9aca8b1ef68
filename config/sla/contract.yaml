# Rules for a monthly statement. docs/statement.md explains these keys.
customer: Example Logistics, north site
timezone: Europe/Berlin
service_hours:
  - Mon-Fri 06:00-22:00
  - Sat 06:00-14:00
monthly_fee: 12000 EUR
max_credit: 30%

fleet:
  availability:
    min: 99%
    credits: {99%: 5%, 95%: 10%, 90%: 20%}
  sla_compliance:
    min: 97%
    credits: 5%
  distance_between_rescues_m: {min: 5 km}

robot:
  availability: {min: 95%}
  collision_rate: {max: 1%}
