"""Support vector machines."""

from oncosieve.models.svm.svm import Svm

METHODS = (Svm,)
