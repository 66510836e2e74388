"""Abraham & Willett (2002): the Page test, a CUSUM detector of echoes."""
