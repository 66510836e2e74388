"""Each command's options, declared once in a pydantic model.

The flags and their help, the Python function's signature and docstring, and the reference page all
follow from that model. Nothing here imports NumPy or the science, so that help comes at once.
"""
