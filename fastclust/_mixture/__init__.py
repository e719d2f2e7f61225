"""Mixture models: Gaussians for numbers and latent classes for categories, fitted by EM."""
