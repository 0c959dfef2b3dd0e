# xenpmud's configuration. Every key is optional, and the values shown are the defaults.
# `xenpmud --check` tests this file and prints the counter plan; `systemctl reload xenpmud`
# applies it.

# Where to serve HTTP: one address or a list. Quote IPv6, as in '[::1]:19736'.
#listen: 127.0.0.1:19736

# How often counts are collected.
#interval: 1s

# Derived metrics cover this much recent time.
#window: 10s

# Counted all the time, so exact. A suffix picks the guest's user space (:u), its kernel (:k),
# or Xen working for it (:h); none means user plus kernel.
#pinned: [cpu_cycles, inst_retired, cpu_cycles:h]

# These take turns on the other counters. A core skips what it cannot count. A group of your own
# looks like {name: bus, events: [bus_access, {name: icache_stall, code: 0xe1}]}.
#groups: [l1d, l1i, l2, llc, tlb, branch, stall, memory, topdown]

# Gauges of your own, such as {name: bus_per_instruction, formula: bus_access / inst_retired}.
#metrics: []

# Export counts for each vCPU as well.
#per_vcpu: false

# Real-time CPUs, such as 2-3. Quiet ones get no timer and count only pinned events; excluded
# ones are not touched at all.
#cpus: {quiet: [], excluded: []}
