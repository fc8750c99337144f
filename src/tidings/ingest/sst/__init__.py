"""Sea-surface temperature: its providers and files, and the checks of each map."""
