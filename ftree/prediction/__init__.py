"""Sending rows down a finished tree."""

from ftree.prediction.functions import apply, predict, predict_one, predict_proba
from ftree.prediction.predictor import Predictor, predictor_of

__all__ = ["Predictor", "apply", "predict", "predict_one", "predict_proba", "predictor_of"]
