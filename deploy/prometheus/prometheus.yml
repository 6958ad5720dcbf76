# Merge this into your own prometheus.yml. The rules expect the job to be named loadvane.
rule_files:
  - loadvane.rules.yml

scrape_configs:
  - job_name: loadvane
    scrape_interval: 1m
    static_configs:
      - targets: ["127.0.0.1:8321"]
    # If http.token is set:
    # authorization:
    #   credentials_file: /etc/prometheus/loadvane.token
