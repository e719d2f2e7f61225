"""The methods with centres: k-means, k-medians, k-medoids and divisive clustering."""
