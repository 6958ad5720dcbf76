"""From readings to steps, forecasts and alarms, in event time. The daemon and backtests share it."""
