"""What readers see of a month: each site's outlook, the bulletin, and the archive."""
