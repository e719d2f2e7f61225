"""Reads tables, in stages that each hand plain data to the next.

`source` opens any rectangular input, `cells` takes a column out of its library, and `columns`
numbers its values. `roles` picks the columns and says what each is. Then `typed` gives numbers and
codes, or `sets.tables` cuts the measures into bins and gives items.
"""
