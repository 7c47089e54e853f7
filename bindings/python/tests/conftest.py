import os

# Before any trainer loads: OpenMP's spinning threads make small fits slow on a busy machine.
os.environ["OMP_NUM_THREADS"] = "1"
