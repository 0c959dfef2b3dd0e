# SPDX-License-Identifier: MIT
# Recording rules for each domain, each host and the fleet. The alerts and the dashboard need them.
#
# A ratio is always a sum of rates over a sum of rates, and has no series if its divisor is zero.
# Counts keep their `core` label, because a cycle of one kind of core is not a cycle of another.
# YAML needs the 2 in `|2` where an expression's first line is indented.
groups:
  - name: xenpmud-rates
    interval: 30s
    rules:
      # Domains

      # The guest's user space and kernel, however they are counted. One half alone is left out.
      - record: domain:xenpmu_events:rate2m
        expr: |
          sum without (mode) (
              rate(xenpmu_domain_events_total{mode="guest"}[2m])
            or
                rate(xenpmu_domain_events_total{mode="user"}[2m])
              + ignoring (mode)
                rate(xenpmu_domain_events_total{mode="kernel"}[2m])
          )

      - record: domain:xenpmu_ipc:ratio_rate2m
        expr: |2
            domain:xenpmu_events:rate2m{event="inst_retired"}
          / ignoring (event)
            (domain:xenpmu_events:rate2m{event="cpu_cycles"} > 0)

      # Without ll_cache events, L2 is the last level, as on Cortex-A53, A57 and A72.
      - record: domain:xenpmu_last_level_mpki:ratio_rate2m
        expr: |2
            1000 * (
                domain:xenpmu_events:rate2m{event="ll_cache_miss_rd"}
              or ignoring (event)
                domain:xenpmu_events:rate2m{event="l2d_cache_refill"}
            )
          / ignoring (event)
            (domain:xenpmu_events:rate2m{event="inst_retired"} > 0)

      - record: domain:xenpmu_hypervisor_cycles:ratio_rate2m
        expr: |2
            rate(xenpmu_domain_events_total{event="cpu_cycles", mode="hypervisor"}[2m])
          / ignoring (event, mode) (
                rate(xenpmu_domain_events_total{event="cpu_cycles", mode="hypervisor"}[2m])
              + ignoring (event, mode)
                domain:xenpmu_events:rate2m{event="cpu_cycles"}
            > 0
          )

      # The formulas of xenpmu_domain_memory_bytes_per_second. Every core reaches the same memory,
      # so bytes, unlike events, are added across kinds of core.
      - record: domain:xenpmu_memory_traffic_bytes:rate2m
        expr: |
          64 * sum without (core, event) (
              domain:xenpmu_events:rate2m{event="ll_cache_miss_rd"}
            or ignoring (event)
                domain:xenpmu_events:rate2m{event="l2d_cache_refill"}
              + ignoring (event)
                domain:xenpmu_events:rate2m{event="l2d_cache_wb"}
          )

      - record: domain:xenpmu_cpu_seconds:rate2m
        expr: rate(xenpmu_domain_cpu_seconds_total[2m])

      # The CPUs that a domain would use if it never had to wait.
      - record: domain:xenpmu_runnable_seconds:rate2m
        expr: domain:xenpmu_cpu_seconds:rate2m + rate(xenpmu_domain_steal_seconds_total[2m])

      - record: domain:xenpmu_steal:ratio_rate2m
        expr: |
          rate(xenpmu_domain_steal_seconds_total[2m]) / (domain:xenpmu_runnable_seconds:rate2m > 0)

      # Hosts

      - record: instance:xenpmu_events:rate2m
        expr: sum without (domid, domain) (domain:xenpmu_events:rate2m)

      - record: instance:xenpmu_misses:rate2m
        expr: |
          instance:xenpmu_events:rate2m{
            event=~"l[12][di]_(cache|tlb)_refill|ll_cache_miss_rd|br_mis_pred(_retired)?"}

      # Each kind of access, under the name of the event that counts its misses.
      - record: instance:xenpmu_accesses:rate2m
        expr: |2
            label_replace(instance:xenpmu_events:rate2m{event=~"l[12][di]_(cache|tlb)"},
                          "event", "${1}_refill", "event", "(.*)")
          or
            label_replace(instance:xenpmu_events:rate2m{event="ll_cache_rd"},
                          "event", "ll_cache_miss_rd", "event", ".*")
          or
            label_replace(instance:xenpmu_events:rate2m{event=~"br_pred|br_retired"},
                          "event", "br_mis_pred${1}", "event", "br(?:_pred|(_retired))")

      - record: instance:xenpmu_ipc:ratio_rate2m
        expr: |2
            instance:xenpmu_events:rate2m{event="inst_retired"}
          / ignoring (event)
            (instance:xenpmu_events:rate2m{event="cpu_cycles"} > 0)

      - record: instance:xenpmu_mpki:ratio_rate2m
        expr: |2
            1000 * instance:xenpmu_misses:rate2m
          / ignoring (event) group_left ()
            (instance:xenpmu_events:rate2m{event="inst_retired"} > 0)

      - record: instance:xenpmu_misses:ratio_rate2m
        expr: instance:xenpmu_misses:rate2m / (instance:xenpmu_accesses:rate2m > 0)

      - record: instance:xenpmu_memory_traffic_bytes:rate2m
        expr: sum without (domid, domain) (domain:xenpmu_memory_traffic_bytes:rate2m)

      - record: instance:xenpmu_steal:ratio_rate2m
        expr: |2
            sum without (domid, domain) (rate(xenpmu_domain_steal_seconds_total[2m]))
          / (sum without (domid, domain) (domain:xenpmu_runnable_seconds:rate2m) > 0)

      # The fleet. Hosts may count different events, so each ratio takes only those with both sides.

      - record: core:xenpmu_ipc:ratio_rate2m
        expr: |2
            sum by (core) (instance:xenpmu_events:rate2m{event="inst_retired"}
                           and ignoring (event) instance:xenpmu_ipc:ratio_rate2m)
          /
            sum by (core) (instance:xenpmu_events:rate2m{event="cpu_cycles"}
                           and ignoring (event) instance:xenpmu_ipc:ratio_rate2m)

      # Adding zero repeats a host's instructions for each kind of miss that it counts.
      - record: core:xenpmu_mpki:ratio_rate2m
        expr: |2
            1000 * sum by (core, event) (
              instance:xenpmu_misses:rate2m and instance:xenpmu_mpki:ratio_rate2m)
          /
            sum by (core, event) (
                0 * instance:xenpmu_mpki:ratio_rate2m
              + ignoring (event) group_left ()
                instance:xenpmu_events:rate2m{event="inst_retired"})

      - record: core:xenpmu_misses:ratio_rate2m
        expr: |2
            sum by (core, event) (
              instance:xenpmu_misses:rate2m and instance:xenpmu_misses:ratio_rate2m)
          /
            sum by (core, event) (
              instance:xenpmu_accesses:rate2m and instance:xenpmu_misses:ratio_rate2m)

      # What the alerts compare. A domain that barely runs starts each burst with cold caches, so
      # below 100 million cycles a second its ratios neither alert nor count as its past.

      - record: domain:xenpmu_busy_ipc:ratio_rate2m
        expr: |
          domain:xenpmu_ipc:ratio_rate2m
          and ignoring (event) domain:xenpmu_events:rate2m{event="cpu_cycles"} > 1e8

      - record: domain:xenpmu_busy_last_level_mpki:ratio_rate2m
        expr: domain:xenpmu_last_level_mpki:ratio_rate2m and domain:xenpmu_busy_ipc:ratio_rate2m

      - record: domain:xenpmu_memory_traffic_share:ratio_rate2m
        expr: |2
            domain:xenpmu_memory_traffic_bytes:rate2m
          / ignoring (domid, domain) group_left ()
            (instance:xenpmu_memory_traffic_bytes:rate2m > 0)

  # What is usual for a busy domain. An incident does not move a quantile until it has filled that
  # share of the past, whereas it would drag a mean along and end its own alert.
  - name: xenpmud-baselines
    interval: 1m
    rules:
      - record: domain:xenpmu_busy_ipc:median3h
        expr: |
          quantile_over_time(0.5, domain:xenpmu_busy_ipc:ratio_rate2m[3h])
          and domain:xenpmu_ipc:ratio_rate2m

      # The lower quartile, for the times when the domain had the cache to itself.
      - record: domain:xenpmu_busy_last_level_mpki:quartile3h
        expr: |
          quantile_over_time(0.25, domain:xenpmu_busy_last_level_mpki:ratio_rate2m[3h])
          and domain:xenpmu_last_level_mpki:ratio_rate2m
