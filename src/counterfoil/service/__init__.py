"""The explainer behind a JSON API, and the pages that use it.

`operations` are JSON in and JSON out, and know nothing of HTTP. `workers` run them on several
cores, `app` gives them addresses, `guard` decides who gets through, and `server` listens.
"""
