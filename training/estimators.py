"""Recipes as scikit-learn estimators, for notebooks.

Importing scikit-learn takes more memory than a whole retraining with `auto`, so the server uses the recipes
as they are, and only `make_recipe` adds its base classes.
"""

from functools import cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from training.recipes import make_recipe, recipe_class


class _Estimator(ClassifierMixin, BaseEstimator):
    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return super().predict_proba(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle cannot import a class that was put together here."""
        return make_recipe, (self.name,), self.__dict__


@cache
def estimator_class(name: str) -> type:
    recipe = recipe_class(name)
    return type(
        recipe.__name__, (_Estimator, recipe), {"__module__": recipe.__module__, "__doc__": recipe.__doc__}
    )
