"""The NumPy + Numba engine, and the description of a kernel that both engines compile from."""
