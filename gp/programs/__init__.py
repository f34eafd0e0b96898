"""What programs are made of, and their two forms: lists, and rows of a pool."""
