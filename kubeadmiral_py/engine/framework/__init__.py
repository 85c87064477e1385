"""The contracts between the scheduler and its plugins. No rule lives here."""
