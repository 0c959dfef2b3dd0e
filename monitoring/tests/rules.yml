# SPDX-License-Identifier: MIT
# Cases for `promtool test rules`. Samples are a minute apart, so 0+6e10x60 is 1e9 a second.
rule_files: [../xenpmud-rules.yml]
group_eval_order: [xenpmud-rates, xenpmud-baselines]
tests:
  - name: a ratio weighs domains and hosts by their work, and keeps kinds of core apart
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+1.8e11x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="inst_retired", mode="guest"}
        values: 0+3.6e11x60
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="web", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="web", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="b", domid="1", domain="db", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="b", domid="1", domain="db", core="n1", event="inst_retired", mode="guest"}
        values: 0+3e10x60
      - series: xenpmu_domain_events_total{instance="b", domid="1", domain="db", core="a53", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="b", domid="1", domain="db", core="a53", event="inst_retired", mode="guest"}
        values: 0+1.5e10x60
    promql_expr_test:
      - expr: round(domain:xenpmu_ipc:ratio_rate2m{instance="a"}, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", domid="1", domain="web", core="n1"}', value: 2}
          - {labels: '{instance="a", domid="2", domain="web", core="n1"}', value: 1}
      - expr: round(instance:xenpmu_ipc:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", core="n1"}', value: 1.75}
          - {labels: '{instance="b", core="n1"}', value: 0.5}
          - {labels: '{instance="b", core="a53"}', value: 0.25}
      - expr: round(core:xenpmu_ipc:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{core="n1"}', value: 1.5}
          - {labels: '{core="a53"}', value: 0.25}

  - name: user and kernel add up, Xen's share stays out, and one half alone is no count
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+1.8e11x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="cpu_cycles", mode="hypervisor"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="inst_retired", mode="user"}
        values: 0+2.4e11x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="inst_retired", mode="kernel"}
        values: 0+1.2e11x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="ll_cache_miss_rd", mode="user"}
        values: 0+6e7x60
    promql_expr_test:
      - expr: round(domain:xenpmu_ipc:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", domid="1", domain="web", core="n1"}', value: 2}
      - expr: round(domain:xenpmu_hypervisor_cycles:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", domid="1", domain="web", core="n1"}', value: 0.25}
      - expr: round(domain:xenpmu_last_level_mpki:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples: []

  - name: an idle domain has no ratio, and neither has its host
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="idle", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+0x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="idle", core="n1", event="inst_retired", mode="guest"}
        values: 0+0x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="idle", core="n1", event="ll_cache_rd", mode="guest"}
        values: 0+0x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="idle", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+0x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="idle", core="n1", event="cpu_cycles", mode="hypervisor"}
        values: 0+0x60
      - series: xenpmu_domain_cpu_seconds_total{instance="a", domid="1", domain="idle"}
        values: 0+0x60
      - series: xenpmu_domain_steal_seconds_total{instance="a", domid="1", domain="idle"}
        values: 0+0x60
    promql_expr_test:
      - expr: '{__name__=~".*:(ratio_rate2m|median3h|quartile3h)"}'
        eval_time: 10m
        exp_samples: []
      - expr: round(instance:xenpmu_memory_traffic_bytes:rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a"}', value: 0}

  - name: a host that lacks one side of a ratio stays out of the fleet's
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="l1d_cache", mode="guest"}
        values: 0+2.4e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="l1d_cache_refill", mode="guest"}
        values: 0+1.2e9x60
      - series: xenpmu_domain_events_total{instance="b", domid="1", domain="web", core="n1", event="inst_retired", mode="guest"}
        values: 0+1.8e11x60
      - series: xenpmu_domain_events_total{instance="b", domid="1", domain="web", core="n1", event="l1d_cache_refill", mode="guest"}
        values: 0+1.2e9x60
      - series: xenpmu_domain_events_total{instance="c", domid="1", domain="web", core="n1", event="inst_retired", mode="guest"}
        values: 0+5.4e11x60
      - series: xenpmu_domain_events_total{instance="c", domid="1", domain="web", core="n1", event="l1d_cache", mode="guest"}
        values: 0+5.4e10x60
    promql_expr_test:
      - expr: round(instance:xenpmu_mpki:ratio_rate2m{instance="a"}, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", core="n1", event="l1d_cache_refill"}', value: 20}
      - expr: round(core:xenpmu_mpki:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{core="n1", event="l1d_cache_refill"}', value: 10}
      - expr: round(core:xenpmu_misses:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{core="n1", event="l1d_cache_refill"}', value: 0.05}
      - expr: round(core:xenpmu_ipc:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples: []

  - name: each kind of miss is divided by its own accesses
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="ll_cache_rd", mode="guest"}
        values: 0+6000x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+3000x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="br_retired", mode="guest"}
        values: 0+1.2e4x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="br_mis_pred_retired", mode="guest"}
        values: 0+1200x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="br_pred", mode="guest"}
        values: 0+2.4e4x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="br_mis_pred", mode="guest"}
        values: 0+600x60
    promql_expr_test:
      - expr: round(instance:xenpmu_misses:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", core="n1", event="ll_cache_miss_rd"}', value: 0.5}
          - {labels: '{instance="a", core="n1", event="br_mis_pred_retired"}', value: 0.1}
          - {labels: '{instance="a", core="n1", event="br_mis_pred"}', value: 0.025}

  - name: L2 stands for the last level only on a core that has no other
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e7x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e4x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="l2d_cache_refill", mode="guest"}
        values: 0+5.4e5x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="l2d_cache_wb", mode="guest"}
        values: 0+5.4e5x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="a53", event="inst_retired", mode="guest"}
        values: 0+6e7x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="a53", event="l2d_cache_refill", mode="guest"}
        values: 0+1.8e5x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="a53", event="l2d_cache_wb", mode="guest"}
        values: 0+6e4x60
    promql_expr_test:
      - expr: round(domain:xenpmu_last_level_mpki:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", domid="1", domain="web", core="n1"}', value: 1}
          - {labels: '{instance="a", domid="1", domain="web", core="a53"}', value: 3}
      - expr: round(domain:xenpmu_memory_traffic_bytes:rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", domid="1", domain="web"}', value: 320000}

  - name: a host's steal is its domains' waiting over their runnable time
    interval: 1m
    input_series:
      - series: xenpmu_domain_cpu_seconds_total{instance="a", domid="1", domain="web"}
        values: 0+180x60
      - series: xenpmu_domain_steal_seconds_total{instance="a", domid="1", domain="web"}
        values: 0+0x60
      - series: xenpmu_domain_cpu_seconds_total{instance="a", domid="2", domain="db"}
        values: 0+30x60
      - series: xenpmu_domain_steal_seconds_total{instance="a", domid="2", domain="db"}
        values: 0+30x60
    promql_expr_test:
      - expr: round(domain:xenpmu_steal:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", domid="1", domain="web"}', value: 0}
          - {labels: '{instance="a", domid="2", domain="db"}', value: 0.5}
      - expr: round(instance:xenpmu_steal:ratio_rate2m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a"}', value: 0.125}
