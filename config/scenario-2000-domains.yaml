# Two thousand small guests that share 64 Neoverse N1 cores.
# The rates are invented. Run it with: xenpmud --simulate config/scenario-2000-domains.yaml
midr: 0x413fd0c1
cpus: 64
domains:
  - name: guest
    copies: 2000
    memory_mib: 128
    duty: 0.025
    period: 200ms
    rates:
      cpu_cycles: 3.0e9
      cpu_cycles:h: 6.0e7
      inst_retired: 3.3e9
      l1d_cache: 1.2e9
      l1d_cache_refill: 3.6e7
      l1i_cache: 1.0e9
      l1i_cache_refill: 2.0e7
      l2d_cache: 1.1e8
      l2d_cache_refill: 2.2e7
      ll_cache_rd: 2.0e7
      ll_cache_miss_rd: 8.0e6
      l1d_tlb: 1.2e9
      l1d_tlb_refill: 1.2e7
      l1i_tlb: 9.0e8
      l1i_tlb_refill: 3.6e6
      l2d_tlb: 1.6e7
      l2d_tlb_refill: 2.4e6
      dtlb_walk: 2.0e6
      itlb_walk: 4.0e5
      br_retired: 6.5e8
      br_mis_pred_retired: 1.3e7
      stall_frontend: 7.5e8
      stall_backend: 1.05e9
