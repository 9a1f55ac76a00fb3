"""Figures about a model, its trees and its tensors."""
