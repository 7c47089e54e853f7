"""Makes `churn.json` and `customers.csv`: an XGBoost model of made-up subscribers, and a few more.

Run it with `uv run --with xgboost-cpu==3.2.0 --with pandas examples/make_churn.py`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import xgboost as xgb

HERE = Path(__file__).parent
RNG = np.random.default_rng(7)


def customers(count: int) -> pd.DataFrame:
    """Subscribers. One in six never answered the survey."""
    satisfaction = RNG.integers(1, 6, count).astype(float)
    satisfaction[RNG.random(count) < 1 / 6] = np.nan
    columns = {
        "tenure_months": RNG.integers(1, 72, count),
        "monthly_fee": RNG.uniform(15, 110, count).round(2),
        "support_calls": RNG.poisson(1.5, count),
        "days_since_login": RNG.exponential(12, count).astype(int),
        "satisfaction": satisfaction,
    }
    return pd.DataFrame(columns)


def main() -> None:
    """Trains the model, and saves it with eight new customers."""
    past = customers(5000)
    risk = (
        0.02 * past["monthly_fee"]
        - 0.04 * past["tenure_months"]
        + 0.45 * past["support_calls"]
        + 0.04 * past["days_since_login"]
        - 0.6 * past["satisfaction"].fillna(2.5)
    )
    left = risk + RNG.logistic(size=len(past)) > 0
    settings = {"objective": "binary:logistic", "max_depth": 4, "nthread": 1}
    xgb.train(settings, xgb.DMatrix(past, left), 20).save_model(HERE / "churn.json")
    customers(8).astype({"satisfaction": "Int64"}).to_csv(HERE / "customers.csv", index=False)


if __name__ == "__main__":
    main()
