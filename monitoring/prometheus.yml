# SPDX-License-Identifier: MIT
# A whole Prometheus configuration for a fleet of xenpmud hosts; see docs/monitoring.md.
# Paths start at this file's folder.
rule_files:
  - xenpmud-rules.yml
  - xenpmud-alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [localhost:9093]

scrape_configs:
  - job_name: xenpmud # XenpmuExporterDown and the dashboard select hosts by this name.
    scrape_interval: 15s # The rules take rates over 2m, so keep this at 30s or less.
    # Mutual TLS. Without these five lines, the scrape is plain HTTP.
    scheme: https
    tls_config:
      ca_file: xenpmud-ca.crt
      cert_file: prometheus.crt
      key_file: prometheus.key
    static_configs:
      - targets:
          - xen1.example.org:19736
          - xen2.example.org:19736
