import numpy as np

import runnel

module = runnel.compile("""
  kernel void saxpy(float a, float x<>, float y<>, out float r<>) { r = a * x + y; }
""")
device = runnel.Device()
x = device.upload(np.arange(1, 7, dtype=np.float32).reshape(2, 3))
r = device.stream((2, 3), np.float32)
module.saxpy(2.0, x, np.ones(3), r)  # NumPy arrays work too, outputs included.
assert r[:, 1:].tolist() == [[5, 7], [11, 13]]
print(float(runnel.sum(r)), "on", device.backend)
