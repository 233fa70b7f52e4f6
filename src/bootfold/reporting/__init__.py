"""Terminal tables, figures and the HTML report, all drawn from records."""
