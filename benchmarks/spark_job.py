"""Times a Spark job that scores Parquet, with Arbolet and with XGBoost in the same kind of UDF.

In an environment with `arbolet[spark]` and XGBoost, run
`python benchmarks/spark_job.py MODEL ROWS.npy`. The rows are repeated to fill the job.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import arbolet
import numpy as np
import pyarrow as pa
import xgboost
from arbolet.spark import with_prediction
from pyarrow import parquet
from pyspark.sql import SparkSession, functions


def with_xgboost(frame: Any, path: Path) -> Any:
    """XGBoost at its best: broadcast once, on one thread, predicting Arrow batches in place."""
    booster = xgboost.Booster({"nthread": 1}, model_file=path)
    shared = frame.sparkSession.sparkContext.broadcast(booster)

    def predict(*columns: pa.Array) -> pa.Array:
        rows = np.column_stack([column.to_numpy(zero_copy_only=False) for column in columns])
        return pa.array(shared.value.inplace_predict(rows, validate_features=False))

    return frame.withColumn("prediction", functions.arrow_udf(predict, "float")(*frame.columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an XGBoost model with one output")
    parser.add_argument("rows", type=Path)
    parser.add_argument("--rows-per-core", type=int, default=1_000_000)
    arguments = parser.parse_args()
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    builder = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false")
    with builder.getOrCreate() as spark, tempfile.TemporaryDirectory() as folder:
        x, n_cores = np.load(arguments.rows), spark.sparkContext.defaultParallelism
        x = np.resize(x, (arguments.rows_per_core, x.shape[1]))
        names = [f"x{column}" for column in range(x.shape[1])]
        for part in range(n_cores):
            parquet.write_table(pa.table(list(x.T), names=names), f"{folder}/{part}.parquet")
        frame = spark.read.parquet(folder)
        jobs = {
            "Arbolet": with_prediction(frame, arbolet.load(arguments.model), features=names),
            "XGBoost": with_xgboost(frame, arguments.model),
        }
        best = dict.fromkeys(jobs, np.inf)
        for _ in range(4):
            for name, job in jobs.items():
                start = time.perf_counter()
                job.write.format("noop").mode("overwrite").save()
                best[name] = min(best[name], time.perf_counter() - start)
    for name, seconds in best.items():
        print(f"{name}: {n_cores * len(x) / seconds:,.0f} rows a second")
    print(f"Lead: {best['XGBoost'] / best['Arbolet']:.1f}x")


if __name__ == "__main__":
    main()
