# A Neoverse N2 server with every built-in metric, top-down included, and short-lived build jobs.
# The rates are invented. Run it with: xenpmud --simulate config/scenario-server.yaml
midr: 0x410fd493
counter_bits: 64
cpus: 16
domains:
  - name: Domain-0
    domid: 0
    vcpus: 2
    memory_mib: 4096
    duty: 0.1
    rates: &base
      cpu_cycles: 3.0e9
      cpu_cycles:h: 4.5e7
      inst_retired: 3.6e9
      l1d_cache: 1.3e9
      l1d_cache_refill: 2.6e7
      l1i_cache: 1.1e9
      l1i_cache_refill: 3.3e7
      l2d_cache: 1.2e8
      l2d_cache_refill: 1.2e7
      l2d_cache_wb: 4.0e6
      ll_cache_rd: 1.0e7
      ll_cache_miss_rd: 3.0e6
      l1d_tlb: 1.3e9
      l1d_tlb_refill: 1.3e7
      l1i_tlb: 1.0e9
      l1i_tlb_refill: 4.0e6
      l2d_tlb: 1.7e7
      l2d_tlb_refill: 1.7e6
      dtlb_walk: 1.4e6
      itlb_walk: 3.0e5
      br_retired: 7.0e8
      br_mis_pred_retired: 1.4e7
      br_mis_pred: 1.5e7
      stall_frontend: 7.5e8
      stall_backend: 9.0e8
      op_spec: 4.5e9
      op_retired: 4.05e9
      stall_slot: 1.05e10
      stall_slot_frontend: 4.5e9
      stall_slot_backend: 6.0e9
  - {name: web, copies: 3, vcpus: 2, memory_mib: 2048, duty: 0.6, period: 10ms, rates: *base}
  - name: database
    vcpus: 4
    memory_mib: 32768
    rates:
      <<: *base
      inst_retired: 1.8e9
      l2d_cache_refill: 3.6e7
      ll_cache_rd: 3.2e7
      ll_cache_miss_rd: 1.9e7
      stall_backend: 1.65e9
      op_spec: 2.25e9
      op_retired: 2.025e9
      stall_slot: 1.275e10
      stall_slot_frontend: 3.0e9
      stall_slot_backend: 9.75e9
timeline:
  - {at: 10s, every: 1m, create: {name: build, vcpus: 4, lifetime: 40s, rates: *base}}
