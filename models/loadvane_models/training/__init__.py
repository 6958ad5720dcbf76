"""Training a site's models and forecasting with them. Heavy to import: for workers only."""

from loadvane_models.training.drift import has_drifted
from loadvane_models.training.site_model import outlook, predict
from loadvane_models.training.trainer import Trained, train

__all__ = ["Trained", "has_drifted", "outlook", "predict", "train"]
