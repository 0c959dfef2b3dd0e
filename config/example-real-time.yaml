# A four-core Cortex-A53 board that runs real-time guests on CPUs 2 and 3.
interval: 500ms
per_vcpu: true

cpus:
  quiet: 2      # no timer of ours; counts the pinned events
  excluded: 3   # not touched at all

# Quiet CPUs count only these, so the L2 misses are pinned too.
pinned: [cpu_cycles, inst_retired, l2d_cache_refill]

groups:
  - l1d
  - l2
  - branch
  - name: stalls
    events:
      - ld_dep_stall
      - st_dep_stall
      - {name: icache_stall, code: 0xe1, core: cortex-a53}

metrics:
  - name: memory_stall_ratio
    formula: (ld_dep_stall + st_dep_stall) / cpu_cycles
    help: Share of cycles stalled by loads and stores.
