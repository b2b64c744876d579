"""Every value that tunes the default search. None of them decides what counts as a foil."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Compiled code reads these as constants. docs/method.md says how they were chosen."""

    # The sweep tries each feature alone.
    points: int = 5  # per side of a number: enough to see a curve's shape
    first_step: float = 0.4  # in MADs, as most foils need about that much
    growth: float = 3.0  # of the steps, since what is near matters most
    spare_points: float = 1.7  # beside those that the steps give, so that the far end is tried
    levels: int = 12  # per category; of more, those that cost least and fit best
    most_affinity: float = 30.0  # a level's fit moves its rank no further, so most need no look
    useless: float = 0.08  # of the fact's gap; a durable foil is not built on a smaller gain
    glances: int = 96  # features of a wide table that are tried at their ends
    close_looks: int = 32  # those of them that get a whole sweep

    # Real rows with the wanted outcome lead off a flat score.
    donors: int = 32
    strangers: int = 100  # more random rows with each rescue, for outcomes that no donor has
    least_changed: float = 0.2  # the share of features that even the nearest of those change
    rescues: int = 8  # at most
    brief_rescues: int = 3  # for a relaxation, which starts from the nearest miss
    sure_rescues: int = 3  # later ones must be earned
    climb: float = 0.05  # by a gain of this share of the way that is left
    sparse: int = 12  # changes; a row with more was borrowed whole, and can be bettered

    # A round is one call of the model.
    quota: int = 36  # rows: fewer need more calls, and more are proposed on stale curves
    durable_quota: int = 26  # as a durable foil mostly gets a single round
    tries: float = 2.8  # proposals per row of the quota, as most cannot win a place
    content_tries: float = 2.0  # where near enough will do: the rest would gain 0.3%
    usual_cost: float = 5.0  # a dearer foil gets more tries, as more rows could beat it
    far_fetched: float = 100.0  # a foil that stays dearer is likely beaten by real rows
    promise: float = 0.6  # a durable foil's cost above that, times the last gain, earns a round
    rounds: int = 8  # at most
    progress: float = 1.005  # a round that gains less has stalled
    scopes: tuple[float, float] = (0.3, 4.0)  # the bounds on a foil's cost over the usual one
    tries_by_scope: float = 0.5  # the power of that ratio by which the tries grow
    scope_per_stall: float = 1.5  # and how much of it earns one more round after a stall
    worth_a_call: float = 0.2  # the share by which polishing must shrink a durable foil's number
    setback: float = 1.5  # times the cost of a row that pruning rejects, above which rounds resume
    few_rows: int = 300  # legal rows that cost less to try at once than a search does
    worth_exhausting: int = 2_000  # where a durable foil is at hand, as the best is seldom better

    # A proposal starts from the best row, a runner-up, a near miss or the fact (cumulative).
    from_best: float = 0.32
    from_runner_up: float = 0.6
    from_miss: float = 0.95
    misses: int = 4  # near misses that are kept
    near: float = 0.3  # the share of the way to the goal from which a miss is near

    # It perturbs that row: by a donor's value or a random one, else by undoing part of a change.
    by_donor: float = 0.58
    by_new_value: float = 0.64  # cumulative
    picks: int = 8  # attempts to hit a feature that can move
    untouched: float = 0.15  # only rebuilt, as the curves may have learnt since
    reverted: float = 0.15  # rather than shrunk
    bulk_revert: float = 0.03  # per change, since a borrowed row has far more than it needs
    ban_undone: float = 0.6  # or rebuilding would just redo it
    too_dear: float = 1.0  # times the best cost; trimming seldom saves more

    # It then rebuilds the row along the curves.
    blind: float = 0.2  # the share that skip this, as curves may be wrong or flat
    bias: float = 2.0  # the most that chance adds to a feature's price, so that tries differ
    least_share: float = 0.2  # of its price, which a change keeps however plain it makes the row
    ban_taken: float = 0.8  # features of other options, so that options differ
    on_crossing: float = 0.55  # the others aim off it, as a tree's step is not where a line crosses
    exact_aim: float = 0.3  # until a row is valid the others aim beyond, as gains seldom add up
    overspend: float = 0.9  # times the best cost, which trimming may win back
    hopeless: float = 0.33  # a predicted miss of this share of the fact's gap is not worth asking
    skip_repeat: float = 0.7  # the others may be mended in another way

    # Last, it makes the row less odd.
    mends: int = 5  # attempts
    plain: float = 0.15  # less oddness is not worth a change
    keep_probed: float = 0.6  # the change that reached the goal mostly stays
    by_equation: float = 0.8  # a missed equation is the likeliest cause
    affinity_per_clash: float = 5.5  # what a mending change needs to add, and is credited with
    implicated: float = 0.15  # the share of that which a feature must have lost, to be mended
    least_bias: float = 0.5  # chance scales a mend's worth by this to 1 more, so that tries differ
    widest_mend: float = 1.2  # a mended number goes on into its bin by up to this share,
    bare_mend: float = 0.4  # less this one, so that a third stop at the bin's edge
    least_price: float = 0.35  # in MADs, or tiny changes would always win


TUNING = Tuning()
