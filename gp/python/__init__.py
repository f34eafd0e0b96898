"""The Python front: experiments, and the scikit-learn estimators."""
