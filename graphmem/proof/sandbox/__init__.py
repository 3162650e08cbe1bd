"""Runs a command where it cannot write outside its own folders, or reach the network or the user's services.

`runner` is the entry. The other modules run in a bare Python, so they import only the standard library.
"""
