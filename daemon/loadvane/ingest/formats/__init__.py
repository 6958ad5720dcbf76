"""Payload formats. Each is decoded to plain objects and arrays, in which paths then find the values."""
