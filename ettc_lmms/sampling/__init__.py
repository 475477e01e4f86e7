"""What is asked of a member, and what it gives back."""
