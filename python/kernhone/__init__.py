"""Kernhone's Python side."""
