"""Claims, and the rules that judge them."""
