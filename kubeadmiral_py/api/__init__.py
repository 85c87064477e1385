"""The resources and their value types. Data only."""
