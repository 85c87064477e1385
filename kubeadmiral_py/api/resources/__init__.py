"""The eight custom resources. These models check files and are the source of `crds/`."""
