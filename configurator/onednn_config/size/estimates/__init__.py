"""Estimate a selection's size and compile time from measurements, with no source tree."""

from onednn_config.size.estimates.estimator import estimate

__all__ = ["estimate"]
