"""Assembly of rows into chains: the rules that all formats share."""
