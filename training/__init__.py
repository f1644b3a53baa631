"""Recipes for the weights and the demo that streamdiar ships."""
