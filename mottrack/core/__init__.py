"""The tracker core: one table, one lifecycle and one step. It knows no sensor."""
