"""Deliver alarms from the outbox, at least once: to MQTT, and along the routes of the settings."""
