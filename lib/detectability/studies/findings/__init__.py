"""Faults in the images that no interval can mend. Each module tests for one, and names it.

A finding stops the run unless the user allows it by name, and it never changes a number.
"""
