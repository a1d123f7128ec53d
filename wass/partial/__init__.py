"""Positive-unlabelled learning by partial optimal transport."""

from wass.partial.predict import predict_positive, rank_positive
from wass.partial.prior import estimate_prior

__all__ = ["estimate_prior", "predict_positive", "rank_positive"]
