"""Tables of cells, whatever they hold."""
