"""Metrics, intervals and the fitting of calibration."""
