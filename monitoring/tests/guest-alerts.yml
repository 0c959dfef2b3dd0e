# SPDX-License-Identifier: MIT
# Cases for `promtool test rules`. Samples are a minute apart, so 0+6e10x60 is 1e9 a second. Where
# a series has two parts, the rate changes after half an hour.
rule_files: [../xenpmud-rules.yml, ../xenpmud-alerts.yml]
group_eval_order: [xenpmud-rates, xenpmud-baselines, xenpmud-guests, xenpmud-health]
tests:
  - name: a noisy neighbour is named with its victim and no bystander, for as long as it lasts
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+2.4e8x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+3e9x30
      - series: xenpmu_domain_events_total{instance="a", domid="3", domain="web", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="3", domain="web", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="3", domain="web", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+1.2e8x29 3.6e9+1.8e8x30
    promql_expr_test:
      - expr: count by (domid, victim_domid) (ALERTS{alertname="XenpmuNoisyNeighbour", alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{domid="2", victim_domid="1"}', value: 1}
    alert_rule_test:
      - alertname: XenpmuNoisyNeighbour
        eval_time: 34m
        exp_alerts: []
      - alertname: XenpmuNoisyNeighbour
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: a, core: n1, domid: 2, domain: batch, victim_domid: 1, victim: db, severity: warning}
            exp_annotations:
              summary: >-
                "batch" (domid 2) causes most of the memory traffic on a, and "db" (domid 1) misses
                the cache 4.0 times as often as usual.
              description: >-
                Pause or cap the first domain to confirm the cause, then move one of the two.

  - name: two domains with one odd name are told apart, and the name stays text
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="a\"\nb", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="a\"\nb", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="a\"\nb", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+2.4e8x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="a\"\nb", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+3e9x30
    alert_rule_test:
      - alertname: XenpmuNoisyNeighbour
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: a, core: n1, domid: 2, domain: "a\"\nb", victim_domid: 1, victim: "a\"\nb", severity: warning}
            exp_annotations:
              summary: >-
                "a\"\nb" (domid 2) causes most of the memory traffic on a, and "a\"\nb" (domid 1)
                misses the cache 4.0 times as often as usual.
              description: >-
                Pause or cap the first domain to confirm the cause, then move one of the two.

  - name: dom0 can be the culprit
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+2.4e8x30
      - series: xenpmu_domain_events_total{instance="a", domid="0", domain="Domain-0", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+3e9x30
    promql_expr_test:
      - expr: count by (domid, victim_domid) (ALERTS{alertname="XenpmuNoisyNeighbour", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{domid="0", victim_domid="1"}', value: 1}

  - name: a busy dom0 can be a victim, beside another
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="0", domain="Domain-0", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="0", domain="Domain-0", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="0", domain="Domain-0", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+2.4e8x30
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+2.4e8x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+3e9x30
    promql_expr_test:
      - expr: count by (domid, victim_domid) (ALERTS{alertname="XenpmuNoisyNeighbour", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{domid="2", victim_domid="0"}', value: 1}
          - {labels: '{domid="2", victim_domid="1"}', value: 1}

  - name: a culprit may be new, and a Cortex-A53 is judged by its L2
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="a53", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="a53", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="a53", event="l2d_cache_refill", mode="guest"}
        values: 0+6e7x29 1.8e9+2.4e8x30
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="a53", event="l2d_cache_wb", mode="guest"}
        values: 0+6e6x60
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="a53", event="l2d_cache_refill", mode="guest"}
        values: _x30 0+6e8x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="a53", event="l2d_cache_wb", mode="guest"}
        values: _x30 0+3e8x30
    promql_expr_test:
      - expr: count by (domid, victim_domid) (ALERTS{alertname="XenpmuNoisyNeighbour", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{domid="2", victim_domid="1"}', value: 1}

  - name: a lone guest is not its own neighbour, and a nearly idle dom0 is no victim
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="batch", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="batch", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="batch", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+3e9x30
      - series: xenpmu_domain_events_total{instance="a", domid="0", domain="Domain-0", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e8x60
      - series: xenpmu_domain_events_total{instance="a", domid="0", domain="Domain-0", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e8x60
      - series: xenpmu_domain_events_total{instance="a", domid="0", domain="Domain-0", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e5x29 1.8e7+2.4e6x30
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="XenpmuNoisyNeighbour"}[1h])
        eval_time: 60m
        exp_samples: []

  - name: a culprit on one host has no victim on another
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+3e9x30
      - series: xenpmu_domain_events_total{instance="b", domid="1", domain="db", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="b", domid="1", domain="db", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="b", domid="1", domain="db", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+2.4e8x30
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="XenpmuNoisyNeighbour"}[1h])
        eval_time: 60m
        exp_samples: []

  - name: nobody is blamed if nobody has most of the traffic
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+2.4e8x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+3e9x30
      - series: xenpmu_domain_events_total{instance="a", domid="3", domain="batch", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+3e9x30
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="XenpmuNoisyNeighbour"}[1h])
        eval_time: 60m
        exp_samples: []

  - name: nobody is blamed for little traffic
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+1.2e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="inst_retired", mode="guest"}
        values: 0+1.2e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+1.2e7x29 3.6e8+4.8e7x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+1.8e8x30
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="XenpmuNoisyNeighbour"}[1h])
        eval_time: 60m
        exp_samples: []

  - name: misses that rise and are still rare make no victim
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="inst_retired", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="db", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e5x29 1.8e7+5.4e7x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="batch", core="n1", event="ll_cache_miss_rd", mode="guest"}
        values: 0+6e7x29 1.8e9+3e9x30
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="XenpmuNoisyNeighbour"}[1h])
        eval_time: 60m
        exp_samples: []

  - name: steal alerts for a domain that wants to run, dom0 included
    interval: 1m
    input_series:
      - series: xenpmu_domain_cpu_seconds_total{instance="a", domid="0", domain="Domain-0"}
        values: 0+30x60
      - series: xenpmu_domain_steal_seconds_total{instance="a", domid="0", domain="Domain-0"}
        values: 0+30x60
      - series: xenpmu_domain_cpu_seconds_total{instance="a", domid="1", domain="web"}
        values: 0+51x60
      - series: xenpmu_domain_steal_seconds_total{instance="a", domid="1", domain="web"}
        values: 0+9x60
      - series: xenpmu_domain_cpu_seconds_total{instance="a", domid="2", domain="nearly-idle"}
        values: 0+0.6x60
      - series: xenpmu_domain_steal_seconds_total{instance="a", domid="2", domain="nearly-idle"}
        values: 0+2.4x60
      - series: xenpmu_domain_cpu_seconds_total{instance="a", domid="3", domain="idle"}
        values: 0+0x60
      - series: xenpmu_domain_steal_seconds_total{instance="a", domid="3", domain="idle"}
        values: 0+0x60
    alert_rule_test:
      - alertname: XenpmuHighSteal
        eval_time: 9m
        exp_alerts: []
      - alertname: XenpmuHighSteal
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, domid: 0, domain: Domain-0, severity: warning}
            exp_annotations:
              summary: >-
                "Domain-0" (domid 0) on a waits for a CPU for 50% of the time that it wants one.
              description: >-
                Look for overlapping pins in xl vcpu-list, a cap, or too many busy vCPUs.

  - name: IPC collapses against the domain's own past, and not its namesake's
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="web", core="n1", event="inst_retired", mode="guest"}
        values: 0+1.2e11x29 3.6e12+3e10x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="web", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="web", core="n1", event="inst_retired", mode="guest"}
        values: 0+1.2e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="3", domain="dips", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="3", domain="dips", core="n1", event="inst_retired", mode="guest"}
        values: 0+1.2e11x29 3.6e12+7.2e10x30
      - series: xenpmu_domain_events_total{instance="a", domid="4", domain="recovers", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x60
      - series: xenpmu_domain_events_total{instance="a", domid="4", domain="recovers", core="n1", event="inst_retired", mode="guest"}
        values: 0+1.2e11x29 3.6e12+3e10x4 3.75e12+1.2e11x25
    alert_rule_test:
      - alertname: XenpmuIpcCollapse
        eval_time: 40m
        exp_alerts: []
      - alertname: XenpmuIpcCollapse
        eval_time: 45m
        exp_alerts:
          - exp_labels: {instance: a, core: n1, domid: 1, domain: web, severity: warning}
            exp_annotations:
              summary: >-
                "web" (domid 1) on a runs at 25% of its usual IPC on n1.
              description: >-
                Its misses and stalls on the dashboard show what it waits for.

  - name: going idle, waking and moving to a slower core are no collapse
    interval: 1m
    input_series:
      - series: xenpmu_domain_events_total{instance="a", domid="0", domain="Domain-0", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x29 1.8e12+6e8x30
      - series: xenpmu_domain_events_total{instance="a", domid="0", domain="Domain-0", core="n1", event="inst_retired", mode="guest"}
        values: 0+1.2e11x29 3.6e12+6e7x30
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="wakes", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e8x29 1.8e10+6e10x30
      - series: xenpmu_domain_events_total{instance="a", domid="1", domain="wakes", core="n1", event="inst_retired", mode="guest"}
        values: 0+1.8e9x29 5.4e10+3e10x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="moves", core="n1", event="cpu_cycles", mode="guest"}
        values: 0+6e10x29 1.8e12+0x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="moves", core="n1", event="inst_retired", mode="guest"}
        values: 0+1.2e11x29 3.6e12+0x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="moves", core="a53", event="cpu_cycles", mode="guest"}
        values: 0+0x29 0+6e10x30
      - series: xenpmu_domain_events_total{instance="a", domid="2", domain="moves", core="a53", event="inst_retired", mode="guest"}
        values: 0+0x29 0+3e10x30
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="XenpmuIpcCollapse"}[1h])
        eval_time: 60m
        exp_samples: []
