"""Saves one small table with NumPy in each type, byte order and layout that the reader takes."""

from pathlib import Path

import numpy as np

ARRAYS = Path(__file__).parent / "arrays"
TABLE = np.array([[1, 2, 3], [40, 50, 60], [0, 100, 7], [8, 9, 10], [11, 0, 127]])
TYPES = ["<f8", ">f8", "<f4", ">f2", "<i8", ">i4", "<i2", "i1", ">u8", "<u4", ">u2", "u1"]


def main() -> None:
    """Writes every file."""
    for position, code in enumerate(TYPES):
        order = "fortran" if position % 3 == 1 else "c"
        table = TABLE.astype(code, order="F" if order == "fortran" else "C")
        name = code.replace("<", "little-").replace(">", "big-")
        np.save(ARRAYS / f"table-{name}-{order}.npy", table)
    with (ARRAYS / "table-version-3.npy").open("wb") as file:
        np.lib.format.write_array(file, TABLE, version=(3, 0))
    np.save(ARRAYS / "bool.npy", TABLE[:2] % 2 == 1)
    np.save(ARRAYS / "row.npy", TABLE[0])
    np.save(ARRAYS / "cube.npy", TABLE.reshape(1, 5, 3))
    np.save(ARRAYS / "complex.npy", TABLE[:1].astype(complex))
    np.save(ARRAYS / "text.npy", TABLE[:1].astype("U1"))
    np.save(ARRAYS / "fields.npy", np.zeros(1, dtype="f8,f8,f8"))


if __name__ == "__main__":
    main()
