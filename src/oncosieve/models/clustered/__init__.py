"""Regression for samples that come in clusters, such as several from one patient."""

from oncosieve.models.clustered.learners import Gee, Mixed

METHODS = (Gee, Mixed)
