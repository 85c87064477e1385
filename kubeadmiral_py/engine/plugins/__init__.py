"""The plugins, one small module for each family."""
