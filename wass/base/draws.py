# TRANSITIONAL: now class_weights.py
from wass.base.class_weights import check_weights, draw  # noqa: F401
