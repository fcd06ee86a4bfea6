"""What people read: the summary in the terminal, and the HTML page."""
