# A four-core Cortex-A53 board: dom0, a camera pipeline, and a control loop with a CPU to itself.
# The rates are invented. Run it with: xenpmud --simulate config/scenario-board.yaml
midr: 0x410fd034
pmu_version: 1
cpus: 4
domains:
  - name: Domain-0
    domid: 0
    cpu: 0
    duty: 0.05
    period: 20ms
    rates: &linux
      cpu_cycles: 1.2e9
      cpu_cycles:h: 3.0e7
      inst_retired: 6.0e8
      l1d_cache: 2.2e8
      l1d_cache_refill: 6.6e6
      l1i_cache: 3.3e8
      l1i_cache_refill: 9.9e6
      l2d_cache: 2.4e7
      l2d_cache_refill: 2.4e6
      l2d_cache_wb: 9.0e5
      l1d_tlb_refill: 6.0e5
      l1i_tlb_refill: 3.0e5
      br_pred: 9.0e7
      br_mis_pred: 8.1e6
      bus_access: 1.3e7
  - name: camera
    vcpus: 2
    cpu: 1
    memory_mib: 1024
    duty: 0.7
    period: 33ms
    rates: {<<: *linux, inst_retired: 9.6e8, l1i_cache_refill: 3.3e5, l2d_cache_refill: 7.2e6}
  - name: control
    cpu: 3
    memory_mib: 32
    trap_period: 1ms
    rates:
      <<: *linux
      inst_retired: 1.08e9
      l1d_cache_refill: 2.2e4
      l1i_cache_refill: 3.3e3
      l2d_cache: 4.0e4
      l2d_cache_refill: 400
      l2d_cache_wb: 100
      bus_access: 2000
