"""Milliseconds under a policy with actions, at a demo's size and with ten times its rows and facts.

python benchmarks/actions.py
"""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from held_out import print_head, print_row, timed

from counterfoil import demos

GROUPS = {"credit": "marital_status", "retention": "dependents"}
FACTS, ALONE = 100, 15


def sized(demo, times):
    """With `times` as many rows in the sample, and as many hundreds of facts."""
    data = pd.concat([demo.data] * times, ignore_index=True)
    facts = demo.facts.sample(FACTS * times, replace=True, random_state=0, ignore_index=True)
    return replace(demo, data=data, facts=facts)


def measure(demo, group):
    explainer, set_up = timed(demo.explainer)
    yield "Set-up", set_up
    facts = [demo.facts.iloc[[i]] for i in range(ALONE)]
    for name, verb in {
        "One fact": lambda fact: explainer.explain(fact).to_json(),
        "One fact, `n=3`": lambda fact: explainer.explain(fact, n=3).to_json(),
        "One letter": lambda fact: explainer.letter(fact).to_html(),
    }.items():
        yield name, np.median([timed(verb, fact)[1] for fact in facts])
    for name, verb in {
        "Each in a batch": lambda: explainer.explain_many(demo.facts).best,
        "Each in a batch, `n=3`": lambda: explainer.explain_many(demo.facts, n=3).best,
        "Each letter in a batch": lambda: [x.to_html() for x in explainer.letters(demo.facts)],
        "Each in an audit": lambda: explainer.explain_many(demo.facts).audit(by=group).to_html(),
    }.items():
        yield name, timed(verb)[1] / len(demo.facts)


def main():
    warnings.simplefilter("ignore")
    columns = {}
    for name, group in GROUPS.items():
        demo = demos.load(name)
        list(measure(sized(demo, 1), group))  # which loads the code
        columns[name] = dict(measure(sized(demo, 1), group))
        columns[f"{name}, ten times"] = dict(measure(sized(demo, 10), group))
    print_head("", *columns)
    for name, seconds in pd.DataFrame(columns).iterrows():
        print_row(name, *(f"{1_000 * each:,.0f}" for each in seconds))


if __name__ == "__main__":
    main()
