"""Tables as CSV text that is safe to open in a spreadsheet."""

import pandas as pd

from bootfold.reporting.text import spreadsheet_text


def csv_text(frame: pd.DataFrame) -> str:
    """Numbers keep every digit. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = frame[name].astype(object).map(spreadsheet_text)
    return safe.rename(columns=spreadsheet_text).to_csv(index=False, lineterminator="\n")
