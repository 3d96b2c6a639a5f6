"""Estimate a selection's size and compile time from measurements, with no source tree."""

from onednn_config.size.estimates.estimator import Estimate, estimate

__all__ = ["Estimate", "estimate"]
