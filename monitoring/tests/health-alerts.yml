# SPDX-License-Identifier: MIT
# Cases for `promtool test rules`: each alert fires for a lasting fault, and not for a brief one.
rule_files: [../xenpmud-alerts.yml]
tests:
  - name: exporter down, but not another job's
    interval: 1m
    input_series:
      - series: up{job="xenpmud", instance="bad"}
        values: 0+0x30
      - series: up{job="xenpmud", instance="good"}
        values: 1x30
      - series: up{job="xenpmud", instance="mended"}
        values: 0+0x2 1x27
      - series: up{job="node", instance="bad"}
        values: 0+0x30
    alert_rule_test:
      - alertname: XenpmuExporterDown
        eval_time: 4m
        exp_alerts: []
      - alertname: XenpmuExporterDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: xenpmud, instance: bad, severity: critical}
            exp_annotations:
              summary: >-
                Prometheus cannot scrape xenpmud on bad.
              description: >-
                The Targets page gives the cause, which may be an expired certificate.

  - name: stale data
    interval: 1m
    input_series:
      - series: xenpmu_up{job="xenpmud", instance="bad"}
        values: 0+0x30
      - series: xenpmu_up{job="xenpmud", instance="good"}
        values: 1x30
      - series: xenpmu_up{job="xenpmud", instance="mended"}
        values: 0+0x2 1x27
    alert_rule_test:
      - alertname: XenpmuStaleData
        eval_time: 4m
        exp_alerts: []
      - alertname: XenpmuStaleData
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: xenpmud, instance: bad, severity: warning}
            exp_annotations:
              summary: >-
                xenpmud on bad answers, but has no recent counts.
              description: >-
                Collections fail or hang. See journalctl -u xenpmud.

  - name: no PMU
    interval: 1m
    input_series:
      - series: xenpmu_pmu_unavailable_info{instance="bad", reason="no_driver"}
        values: 1x30
      - series: xenpmu_pmu_unavailable_info{instance="mended", reason="guest_owns_pmu"}
        values: 1x7 stale
    alert_rule_test:
      - alertname: XenpmuNoPmu
        eval_time: 9m
        exp_alerts: []
      - alertname: XenpmuNoPmu
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, reason: no_driver, severity: warning}
            exp_annotations:
              summary: >-
                bad counts no hardware events: no_driver.
              description: >-
                xenpmuctl doctor gives the remedy.

  - name: failed reload
    interval: 1m
    input_series:
      - series: xenpmu_config_last_reload_successful{job="xenpmud", instance="bad"}
        values: 0+0x30
      - series: xenpmu_config_last_reload_successful{job="xenpmud", instance="good"}
        values: 1x30
      - series: xenpmu_config_last_reload_successful{job="xenpmud", instance="mended"}
        values: 0+0x2 1x27
    alert_rule_test:
      - alertname: XenpmuReloadFailed
        eval_time: 4m
        exp_alerts: []
      - alertname: XenpmuReloadFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: xenpmud, instance: bad, severity: warning}
            exp_annotations:
              summary: >-
                xenpmud on bad refused its new configuration.
              description: >-
                It runs on the old one, and may not survive a restart. Run xenpmud --check.

  - name: outdated hypervisor
    interval: 1m
    input_series:
      - series: xenpmu_hypervisor_outdated{job="xenpmud", instance="bad"}
        values: 1x30
      - series: xenpmu_hypervisor_outdated{job="xenpmud", instance="good"}
        values: 0+0x30
      - series: xenpmu_hypervisor_outdated{job="xenpmud", instance="mended"}
        values: 1x2 0+0x27
    alert_rule_test:
      - alertname: XenpmuHypervisorOutdated
        eval_time: 14m
        exp_alerts: []
      - alertname: XenpmuHypervisorOutdated
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: xenpmud, instance: bad, severity: warning}
            exp_annotations:
              summary: >-
                The hypervisor on bad is older than Debian's.
              description: >-
                It may lack security fixes. Run make deb again and install the result.

  - name: reboot required
    interval: 1m
    input_series:
      - series: xenpmu_hypervisor_reboot_required{job="xenpmud", instance="bad"}
        values: 1x30
      - series: xenpmu_hypervisor_reboot_required{job="xenpmud", instance="good"}
        values: 0+0x30
      - series: xenpmu_hypervisor_reboot_required{job="xenpmud", instance="mended"}
        values: 1x2 0+0x27
    alert_rule_test:
      - alertname: XenpmuRebootRequired
        eval_time: 14m
        exp_alerts: []
      - alertname: XenpmuRebootRequired
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: xenpmud, instance: bad, severity: warning}
            exp_annotations:
              summary: >-
                The hypervisor that runs on bad is not the installed one.
              description: >-
                Reboot. If that does not help, the boot loader reads an old copy.
