"""Invented patients, with a marker wherever a private value stands."""

import csv
import random
import re

LEAST = 10
MARKER = re.compile(r"Zq[a-z]+\d*|98765\d{3}")
WARDS = {"north": 50, "south": 40, "east": 24, "Zqward": 3}


def patients(seed):
    """Only the extremes of `income` are markers, as a quantile may be another row's value."""
    draw = random.Random(seed)
    wards = [ward for ward, count in WARDS.items() for _ in range(count)]
    rows = [
        {
            "name": f"Zqname{number}",
            "ward": ward,
            "sex": "fm"[number % 2],
            "age": draw.randrange(2000, 8000) / 100,
            "income": draw.randrange(1000, 9000),
            "dose": draw.randrange(1, 500) + 0.5 if number < 14 or number % 25 == 0 else None,
            "hiv": int(number in (5, 60)),
            "smoker": int(number % 3 == 0),
        }
        for number, ward in enumerate(wards)
    ]
    rows[7]["income"], rows[70]["income"] = 98765432, -98765123
    draw.shuffle(rows)
    return rows


def load(live, rows, folder):
    """The user reads them as `df`, with the names as row names too and `ward` as a factor."""
    file = folder / "patients.csv"
    with file.open("w", newline="") as text:
        writer = csv.DictWriter(text, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    live.type(
        r=f"df <- read.csv('{file}'); df$ward <- factor(df$ward); rownames(df) <- df$name",
        python=f"import pandas as pd; df = pd.read_csv('{file}', dtype={{'ward': 'category'}}); "
        "df.index = list(df.name)",
    )
