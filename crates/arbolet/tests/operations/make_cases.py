"""Writes cases.jsonl: generated inputs, with the answers of NumPy and of Python's str.split."""

import json
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

Case = dict[str, object]
SHAPES = [(0,), (7,), (130,), (3, 0, 2), (9, 8), (70, 1), (2, 3, 11), (2, 1, 3, 2, 2)]
DTYPES = ["bool", "int8", "uint16", "int32", "int64", "float16", "float32", "float64"]
SPACES = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]


def awkward_values(dtype: np.dtype[np.generic]) -> list[object]:
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind == "f":
        return [0.0, -0.0, -0.0, np.nan, -np.inf, np.finfo(dtype.name).smallest_subnormal]
    limits = np.iinfo(dtype.name)
    return [0, 0, 1, limits.min, limits.max]


def nonzero_cases(rng: random.Random) -> Iterator[Case]:
    for shape in SHAPES:
        for dtype in map(np.dtype, DTYPES):
            data = np.array(rng.choices(awkward_values(dtype), k=int(np.prod(shape))), dtype)
            view = data.reshape(shape)
            if rng.random() < 0.5:
                view = np.flip(view.T, axis=rng.randrange(len(shape)))
            yield {
                "operation": "nonzero",
                "dtype": dtype.name,
                "bits": data.view(f"u{dtype.itemsize}").tolist(),
                "shape": view.shape,
                "strides": [stride // dtype.itemsize for stride in view.strides],
                "rows": np.argwhere(view).ravel().tolist(),
                "tuple": np.concatenate(np.nonzero(view)).tolist(),
            }


def sparse_cases(rng: random.Random) -> Iterator[Case]:
    for shape in SHAPES:
        dense = np.full(shape, -1)
        indices = [tuple(map(rng.randrange, shape)) for _ in range(dense.size // 2)]
        for value, index in enumerate(indices):
            dense[index] = value
        yield {
            "operation": "sparse_to_dense",
            "shape": shape,
            "indices": np.ravel(indices).tolist(),
            "dense": dense.ravel().tolist(),
        }


def split_cases(rng: random.Random) -> Iterator[Case]:
    separators = [("substring", text) for text in [",", "<>", "aa", "é", "aba"]]
    separators += [("any_of", ",<"), ("any_of", "é、,"), ("whitespace", "")]
    for kind, separator in separators:
        for most in [-1, 0, 2]:
            near_misses = ["a", "b", "<", "è", "ã", "。", "\u200b", "¡", "😀"]
            hits = {"substring": [separator], "any_of": list(separator), "whitespace": SPACES}[kind]
            weights = [1] * len(near_misses) + [6 / len(hits)] * len(hits)
            lengths = [0, 1, 2, 3, 6, 12, 50]
            strings = ["".join(rng.choices(near_misses + hits, weights, k=k)) for k in lengths]
            if kind == "any_of":
                tokens = [
                    re.split(f"[{separator}]", text, maxsplit=max(most, 0)) if most else [text]
                    for text in strings
                ]
            else:
                strings.append("x".join(hits))
                tokens = [text.split(separator or None, most) for text in strings]
            yield {
                "operation": "string_split",
                "kind": kind,
                "separator": separator,
                "most": most,
                "strings": strings,
                "tokens": tokens,
            }


def main() -> None:
    rng = random.Random(1)
    cases = [*nonzero_cases(rng), *sparse_cases(rng), *split_cases(rng)]
    lines = [json.dumps(case, separators=(",", ":"), ensure_ascii=False) + "\n" for case in cases]
    Path(__file__).with_name("cases.jsonl").write_text("".join(lines), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
