"""Out-of-sample validation of classifiers."""
