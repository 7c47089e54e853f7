"""Seeded random numbers that have the same bits on every machine and in every language."""

from ._native import Multinomial, Philox, RandomNormal, SystemRandom

__all__ = ["Multinomial", "Philox", "RandomNormal", "SystemRandom"]
