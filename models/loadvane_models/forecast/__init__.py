"""Forecasters. This file imports nothing, so that the light modules load without torch or xgboost."""
