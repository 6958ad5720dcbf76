# Grafana fills in the variables from its environment. See docs/integrations.md.
apiVersion: 1
datasources:
  - name: loadvane
    uid: loadvane
    type: influxdb
    access: proxy
    url: $LOADVANE_INFLUXDB_URL
    user: $LOADVANE_INFLUXDB_USER
    jsonData:
      dbName: $LOADVANE_INFLUXDB_DATABASE
      httpMode: POST
    secureJsonData:
      password: $LOADVANE_INFLUXDB_PASSWORD
