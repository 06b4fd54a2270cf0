"""What each program will do with the tree."""
