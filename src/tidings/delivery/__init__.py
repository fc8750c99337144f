"""Mail and chat: what each recipient is owed, and sending it."""
