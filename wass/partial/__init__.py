"""Positive-unlabelled learning by partial optimal transport."""

from wass.partial.predict import predict_positive, rank_positive

__all__ = ["predict_positive", "rank_positive"]
