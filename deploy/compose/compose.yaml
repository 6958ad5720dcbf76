# Run ./make-passwords once, describe your meters in settings/loadvane.toml, then: docker compose up --detach
name: loadvane

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # the default driver never rotates

services:
  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0
    command: ["sh", "/mosquitto/stack/start", "/mosquitto/data"]
    environment:
      MQTT_LOADVANE_PASSWORD: ${MQTT_LOADVANE_PASSWORD:?run ./make-passwords}
      MQTT_BUILDING_PASSWORD: ${MQTT_BUILDING_PASSWORD:?run ./make-passwords}
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - ./mosquitto:/mosquitto/stack:ro
      - mosquitto:/mosquitto/data

  influxdb:
    <<: *service
    image: influxdb:1.11
    environment:
      INFLUXDB_DB: building
      INFLUXDB_HTTP_AUTH_ENABLED: "true"
      INFLUXDB_HTTP_LOG_ENABLED: "false"
      INFLUXDB_REPORTING_DISABLED: "true"
      INFLUXDB_ADMIN_USER: admin
      INFLUXDB_ADMIN_PASSWORD: ${INFLUXDB_ADMIN_PASSWORD:?run ./make-passwords}
      INFLUXDB_USER: loadvane
      INFLUXDB_USER_PASSWORD: ${INFLUXDB_LOADVANE_PASSWORD:?run ./make-passwords}
      INFLUXDB_READ_USER: grafana
      INFLUXDB_READ_USER_PASSWORD: ${INFLUXDB_GRAFANA_PASSWORD:?run ./make-passwords}
    volumes:
      - influxdb:/var/lib/influxdb

  grafana:
    <<: *service
    image: grafana/grafana:11.6.0
    depends_on: [influxdb]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?run ./make-passwords}
      GF_SECURITY_SECRET_KEY: ${GRAFANA_SECRET_KEY:?run ./make-passwords}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      LOADVANE_INFLUXDB_URL: http://influxdb:8086
      LOADVANE_INFLUXDB_DATABASE: building
      LOADVANE_INFLUXDB_USER: grafana
      LOADVANE_INFLUXDB_PASSWORD: ${INFLUXDB_GRAFANA_PASSWORD:?run ./make-passwords}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/var/lib/grafana/dashboards/loadvane:ro
      - grafana:/var/lib/grafana

  loadvane:
    <<: *service
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    hostname: loadvane # its health is filed under this name
    depends_on: [mosquitto, influxdb]
    init: true
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 45s
    environment:
      MQTT_PASSWORD: ${MQTT_LOADVANE_PASSWORD:?run ./make-passwords}
      INFLUXDB_PASSWORD: ${INFLUXDB_LOADVANE_PASSWORD:?run ./make-passwords}
      CONSOLE_TOKEN: ${CONSOLE_TOKEN:?run ./make-passwords}
    ports: ["127.0.0.1:8321:8321"]
    tmpfs: [/tmp]
    volumes:
      - ./settings:/etc/loadvane:ro
      - state:/var/lib/loadvane

volumes:
  grafana:
  influxdb:
  mosquitto:
  state:
