global:
  scrape_interval: 30s
  evaluation_interval: 30s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: muster
    static_configs:
      - targets: ['127.0.0.1:9464'] # each worker's --listen
