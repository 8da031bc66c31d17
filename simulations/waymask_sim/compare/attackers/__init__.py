"""Attackers: statistical models that are run on our own masked output.

Each says how much likelier the output makes a secret than the same attacker held it to be before: its *gain*.
A gain above δ is a *breach*.
"""

ATTACKERS = {
    "own": ("Own chain", "Bayes' rule with the person's chain: the observer that the guarantee is about."),
    "better": ("Better chain", "Bayes' rule with a chain of all the person's days but the week attacked."),
    "classifier": (
        "Classifier",
        "Boosted trees, trained on the true visits of the other weeks. They see the weekday, the slots and "
        "days around, and what Bayes' rule says.",
    ),
    "weekly": ("Weekly gaps", "Looks for a standing appointment: a gap at the same hour week after week."),
    "relearning": (
        "Relearning",
        "Compares the rate of gaps before and after a new model, to tell whether the days added held visits.",
    ),
}
OF_SLOTS = ("own", "better", "classifier", "weekly")
"""Those whose secret is a visit in one slot."""
OF_DAYS = {"own day": "Own chain, on the whole day", "better day": "Better chain, on the whole day"}
"""Bayes' rule on whether a place is visited at all in a day."""
