"""Slips that leave a policy valid, though it cannot be what its author meant."""

from collections.abc import Iterator
from difflib import get_close_matches

from counterfoil.errors import SettingsError, suggest
from counterfoil.service.form import Form, FormField
from counterfoil.settings import Node, Policy, parse


def refuse_slips(policy: Policy, form: Form) -> None:
    """Raise `SettingsError` for a rule that compares nothing, or a label of no outcome."""
    fields = {field.name: field for field in form.features}
    for rule in policy.rules:
        if not parse(rule).columns():
            raise SettingsError(f"The rule {rule!r} names no column.")
        for name in _bare_columns(parse(rule)):
            if name in fields and not _is_yes_or_no(fields[name]):
                raise SettingsError(
                    f"In the rule {rule!r}: {name!r} is not a yes-or-no feature, so it needs a "
                    "comparison, such as a <= b."
                )
    outcomes = [choice.value for choice in form.outcome.choices]
    for key in policy.outcome.labels:
        if key not in _label_keys(outcomes):
            advice = suggest(key, outcomes) if outcomes else "It gives a number."
            raise SettingsError(f"outcome.labels.{key}: the model has no such outcome. {advice}")


def warnings(policy: Policy, form: Form) -> Iterator[str]:
    """Labels that look mistyped. They may be of a rare category, so they are not refused."""
    for field in form.features:
        labels = policy.feature(field.name).labels
        keys = _label_keys([choice.value for choice in field.choices])
        for key in (key for key in labels if key not in keys):
            if near := get_close_matches(key, sorted(keys - labels.keys()), 1, 0.75):
                yield f"features.{field.name}.labels.{key}: did you mean {near[0]!r}?"


def _label_keys(values: list[object]) -> set[str]:
    flags = (str(value).lower() for value in values if isinstance(value, bool))
    return {"missing", *map(str, values), *flags}


def _bare_columns(node: Node) -> Iterator[str]:
    """Those that stand where a condition is needed."""
    if node.op in ("column", "old"):
        yield node.columns()[0]
    elif node.op in ("and", "or", "not", "if"):
        for part in node.args:
            yield from _bare_columns(part)


def _is_yes_or_no(field: FormField) -> bool:
    if field.kind == "number":
        return field.whole and all(0 <= bar.middle <= 1 for bar in field.bars)
    return field.kind == "category"  # the rules' compiler has checked its values
