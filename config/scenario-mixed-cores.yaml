# Four Cortex-A53 and two Cortex-A72 cores, and a guest that moves between the two kinds.
# The rates are invented. Run it with: xenpmud --simulate config/scenario-mixed-cores.yaml
pmu_version: 1
cores:
  - midr: 0x410fd034
    cpus: 4
    scale: {cpu_cycles: 0.7, inst_retired: 0.35, l1d_cache: 0.35, l1d_cache_refill: 0.4}
  - {midr: 0x410fd082, cpus: 2}
domains:
  - name: Domain-0
    domid: 0
    cpu: 0
    duty: 0.1
    rates: &linux
      cpu_cycles: 2.0e9
      cpu_cycles:h: 2.0e7
      inst_retired: 2.8e9
      l1d_cache: 1.0e9
      l1d_cache_refill: 2.0e7
      br_pred: 4.0e8
      br_mis_pred: 1.2e7
  - {name: dashboard, cpu: 4, rates: *linux}
  - {name: media, cpu: 1, rates: *linux}
timeline:
  - {at: 3s, every: 6s, domain: media, cpu: 5}
  - {at: 6s, every: 6s, domain: media, cpu: 1}
