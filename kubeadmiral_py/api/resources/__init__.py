"""The custom resources. These models check files and are the source of `crds/`.

A model's docstring becomes a description in its CRD, so notes for readers of the code are comments.
"""
