"""What weights, several foils and rules do on the arena's tasks.

python benchmarks/arena/settings.py DATA
"""

import argparse
import time
import warnings
from functools import partial
from itertools import cycle, islice, permutations
from pathlib import Path

import numpy as np
import pandas as pd
from tasks import TASKS
from threadpoolctl import threadpool_limits

import counterfoil as cf

FACTS = 100
DICE_FACTS = 30


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        table = pd.DataFrame({name: settings(make(data)) for name, make in TASKS.items()})
    print(table.round(2).to_string())


def settings(task):
    locks = {name: {"immutable": True} for name in task.immutable}
    policy = {"assume": False, "features": locks}
    explainer = cf.Explainer(task.model, task.train, policy=policy)
    ruled = cf.Explainer(task.model, task.train, policy=policy | {"rules": twenty_rules(task)})
    facts, wanted = task.facts.iloc[:FACTS], task.wanted[:FACTS]
    one, plain = timed(partial(explainer.explain_many, facts, wanted))
    four, for_four = timed(partial(explainer.explain_many, facts, wanted, n=4))
    under_rules, for_rules = timed(partial(ruled.explain_many, facts, wanted))

    favourite = one.to_frame()["feature"].value_counts().index[0]
    own = [{"features": {favourite: keys}} for keys in ({"weight": 10}, {"immutable": True})]
    heavy, locked = (explainer.explain_many(facts, wanted, preferences=keys) for keys in own)
    uses = [
        sum(
            favourite in set(e.changes["feature"])
            for e, other in zip(batch, locked, strict=True)
            if other.found
        )
        for batch in (one, heavy)
    ]
    ours = [distances(task, facts.iloc[k], four[k].foils) for k in range(DICE_FACTS)]
    theirs = [distances(task, facts.iloc[k], foils) for k, foils in dice_fours(task)]
    return {
        "favourite changed, weight 1": uses[0],
        "favourite changed, weight 10": uses[1],
        "n=4: sets of features": np.mean(
            [e.changes.groupby("foil")["feature"].agg(frozenset).nunique() for e in four]
        ),
        "n=4: distance": np.concatenate(ours).mean(),
        "n=4: DiCE's distance": np.concatenate(theirs).mean(),
        "n=4: time / n=1": for_four / plain,
        "20 rules: time / none": for_rules / plain,
        "20 rules: found": under_rules.found.mean(),
    }


def timed(work):
    """The result, and the best of three times."""
    times = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return result, min(times)


def twenty_rules(task):
    """Rules on changes, in three forms, that tie the mutable features to each other."""
    numbers = [
        f"`{name}`" for name in task.train.select_dtypes("number") if name not in task.immutable
    ]
    forms = [
        "if change({a}) > 0 then change({b}) >= 0",
        "abs(change({a})) <= 5000 + 100 * abs({b})",
        "if changed({a}) and changed({b}) then {a} + {b} >= old({a}) / 2",
    ]
    pairs = islice(cycle(permutations(numbers, 2)), 0, 140, 7)
    return [form.format(a=a, b=b) for form, (a, b) in zip(cycle(forms), pairs)]


def distances(task, fact, foils):
    """L1 in MADs plus Hamming, as the arena's judge has it."""
    numbers = task.train.select_dtypes("number")
    mad = (numbers - numbers.median()).abs().median()
    moved = (foils[numbers.columns].astype(float) - fact[numbers.columns].astype(float)).abs()
    others = foils.columns.difference(numbers.columns)
    return (moved / mad.where(mad > 0, numbers.std())).sum(axis=1) + (
        foils[others] != fact[others]
    ).sum(axis=1)


def dice_fours(task):
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    numbers = list(task.train.select_dtypes("number"))
    data = dice_ml.Data(
        dataframe=task.train.assign(outcome=task.labels),
        continuous_features=numbers,
        outcome_name="outcome",
    )
    dice = dice_ml.Dice(data, dice_ml.Model(task.model, backend="sklearn"), method="random")
    mutable = [name for name in task.train if name not in task.immutable]
    for k in range(DICE_FACTS):
        try:
            found = dice.generate_counterfactuals(
                task.facts.iloc[[k]],
                4,
                desired_class=int(task.wanted[k]),
                features_to_vary=mutable,
                random_seed=0,
            )
        except UserConfigValidationException:  # its way to say "none found"
            continue
        yield k, found.cf_examples_list[0].final_cfs_df_sparse[task.train.columns]


if __name__ == "__main__":
    main()
