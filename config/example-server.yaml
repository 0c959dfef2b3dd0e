# A Neoverse server: top-down analysis, memory pressure, and each guest's time in its kernel.
listen: [127.0.0.1:19736, '[::1]:19736']
interval: 5s
window: 30s

# The halves stand for inst_retired in formulas, so ipc and the mpki metrics still work.
pinned: [cpu_cycles, inst_retired:u, inst_retired:k]

groups:
  - topdown
  - llc
  - memory
  - name: atomics
    events: [strex_spec, strex_fail_spec]

metrics:
  - name: kernel_instruction_ratio
    formula: inst_retired:k / inst_retired
    help: Share of instructions that the guest's kernel ran.
  - name: exclusive_store_failure_ratio
    formula: strex_fail_spec / strex_spec
    help: Share of exclusive stores that failed, a sign of lock contention.
