"""The engine without a controller: reading manifests, and one pass over them."""
