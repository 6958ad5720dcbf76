apiVersion: 1
providers:
  - name: loadvane
    folder: loadvane
    type: file
    options:
      path: /var/lib/grafana/dashboards/loadvane
