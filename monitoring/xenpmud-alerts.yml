# SPDX-License-Identifier: MIT
# Alerts on guests and on xenpmud itself. Those on guests need xenpmud-rules.yml.
# A domain's name is printed with %q, which escapes quotes and control characters.
groups:
  - name: xenpmud-guests
    interval: 30s
    rules:
      # One alert for each victim. `domain` and `domid` are the culprit's; as it has over half of
      # the traffic, a host has one at most. Its own misses never make it a victim.
      - alert: XenpmuNoisyNeighbour
        expr: |2
            label_join(label_join(
                  (domain:xenpmu_busy_last_level_mpki:ratio_rate2m > 1)
                / clamp_min(domain:xenpmu_busy_last_level_mpki:quartile3h, 0.01) > 2
              unless on (job, instance, domid)
                domain:xenpmu_memory_traffic_share:ratio_rate2m > 0.5,
              "victim", "", "domain"), "victim_domid", "", "domid")
          * on (job, instance) group_left (domid, domain)
            sgn(
                domain:xenpmu_memory_traffic_share:ratio_rate2m > 0.5
              and
                domain:xenpmu_memory_traffic_bytes:rate2m > 200e6
            )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ printf "%q" $labels.domain }} (domid {{ $labels.domid }}) causes most of the memory
            traffic on {{ $labels.instance }}, and {{ printf "%q" $labels.victim }} (domid
            {{ $labels.victim_domid }}) misses the cache {{ printf "%.1f" $value }} times as often
            as usual.
          description: Pause or cap the first domain to confirm the cause, then move one of the two.

      - alert: XenpmuHighSteal
        expr: |
          domain:xenpmu_steal:ratio_rate2m > 0.2 and domain:xenpmu_runnable_seconds:rate2m > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ printf "%q" $labels.domain }} (domid {{ $labels.domid }}) on {{ $labels.instance }}
            waits for a CPU for {{ humanizePercentage $value }} of the time that it wants one.
          description: Look for overlapping pins in xl vcpu-list, a cap, or too many busy vCPUs.

      - alert: XenpmuIpcCollapse
        expr: domain:xenpmu_busy_ipc:ratio_rate2m / domain:xenpmu_busy_ipc:median3h < 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ printf "%q" $labels.domain }} (domid {{ $labels.domid }}) on {{ $labels.instance }}
            runs at {{ humanizePercentage $value }} of its usual IPC on {{ $labels.core }}.
          description: Its misses and stalls on the dashboard show what it waits for.

  - name: xenpmud-health
    interval: 30s
    rules:
      - alert: XenpmuExporterDown
        expr: up{job="xenpmud"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot scrape xenpmud on {{ $labels.instance }}.
          description: The Targets page gives the cause, which may be an expired certificate.

      # The daemon judges the age against its own interval.
      - alert: XenpmuStaleData
        expr: xenpmu_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: xenpmud on {{ $labels.instance }} answers, but has no recent counts.
          description: Collections fail or hang. See journalctl -u xenpmud.

      # This series exists just while xenpmu_pmu_available is 0, and gives the reason.
      - alert: XenpmuNoPmu
        expr: xenpmu_pmu_unavailable_info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} counts no hardware events: {{ $labels.reason }}."
          description: xenpmuctl doctor gives the remedy.

      - alert: XenpmuReloadFailed
        expr: xenpmu_config_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: xenpmud on {{ $labels.instance }} refused its new configuration.
          description: It runs on the old one, and may not survive a restart. Run xenpmud --check.

      - alert: XenpmuHypervisorOutdated
        expr: xenpmu_hypervisor_outdated == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The hypervisor on {{ $labels.instance }} is older than Debian's.
          description: It may lack security fixes. Run make deb again and install the result.

      - alert: XenpmuRebootRequired
        expr: xenpmu_hypervisor_reboot_required == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The hypervisor that runs on {{ $labels.instance }} is not the installed one.
          description: Reboot. If that does not help, the boot loader reads an old copy.
