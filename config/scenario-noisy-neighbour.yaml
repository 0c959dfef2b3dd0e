# After five minutes, `batch` starts streaming through memory and evicts the database from the
# shared cache; it stops 14 minutes later, and the story repeats every half hour.
# The rates are invented. Run it with: xenpmud --simulate config/scenario-noisy-neighbour.yaml
midr: 0x413fd0c1
cpus: 8
domains:
  - name: web
    vcpus: 2
    duty: 0.5
    rates: &calm
      cpu_cycles: 3.0e9
      cpu_cycles:h: 3.0e7
      inst_retired: 4.2e9
      l2d_cache: 1.0e8
      l2d_cache_refill: 1.0e7
      ll_cache_rd: 9.0e6
      ll_cache_miss_rd: 1.8e6
      stall_frontend: 4.5e8
      stall_backend: 6.0e8
  - name: database
    vcpus: 2
    rates: *calm
    phases:
      - {for: 5m}
      - {for: 14m, rates: {inst_retired: 1.8e9, ll_cache_miss_rd: 7.2e6, stall_backend: 1.8e9}}
      - {for: 11m}
  - name: batch
    vcpus: 4
    rates: *calm
    phases:
      - {for: 5m}
      - for: 14m
        rates:
          inst_retired: 1.2e9
          l2d_cache: 2.0e8
          l2d_cache_refill: 1.0e8
          ll_cache_rd: 9.5e7
          ll_cache_miss_rd: 9.0e7
          stall_backend: 2.4e9
      - {for: 11m}
