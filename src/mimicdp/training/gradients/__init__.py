"""Each unit's gradient of a torch module, in a form that can be clipped.

A unit is what the guarantee protects: one row, or all the rows of one patient.
"""
