import numpy as np

for _ in range(3):
    assert (np.ones((20, 30)) @ np.ones((30, 6)) == 30).all()
