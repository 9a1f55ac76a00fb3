"""What the user asked for, in files and flags."""
