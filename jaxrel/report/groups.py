"""What `jaxrel compare` shows."""

from jaxrel.records.display import unit_name
from jaxrel.records.groups import Comparison
from jaxrel.report.page import Page, printable
from jaxrel.report.samples import entropy_unit, show_filter, show_left_out, units_of

_FEW_ARRANGEMENTS = 40  # among fewer, two that differ as much already make p above 0.05
_ARRANGEMENTS = {
    "independent": "of the samples, and takes them as independent",
    "between": "of the {n:,} subjects, each of which counts once",
    "within": "within each of the {n:,} subjects",
    "mixed": "within the subjects that have several values, and among the others, {n:,} in all",
    "two subjects": "of the samples. It is about these two subjects alone, and takes each one's samples as independent",
}


def unit_of(result: Comparison) -> str | None:
    """The unit of the result, if it is that of an entropy."""
    return unit_name(result.base) if result.is_composition else entropy_unit([result.statistic], result.base)


def _p_value(p_value: float) -> str:
    return f"{p_value:.4f}" if p_value >= 1e-4 else "< 0.0001"


def _n_units(result: Comparison, group: int) -> int:
    """The subjects of a group, or else its samples."""
    members = result.labels == group
    return int(members.sum()) if result.subjects is None else len(set(result.subjects[members]))


def _show_groups(page: Page, result: Comparison) -> None:
    headings = ["Group", "Samples", "Divergence within" if result.is_composition else "Mean"]
    rows = []
    for number, (name, mean) in enumerate(zip(result.groups, result.means, strict=True)):
        n_subjects = [] if result.subjects is None else [f"{_n_units(result, number):,}"]
        rows.append([printable(name, 40), *n_subjects, f"{(result.labels == number).sum():,}", f"{mean:z.4f}"])
    if result.subjects is not None:
        headings.insert(1, "Subjects")
    meaning = "Each group's mean once all samples have one depth, adjusted for any subjects and covariates."
    if result.is_composition:
        meaning = "How far two samples of one group are from each other, on average."
    page.table(headings, rows, meaning)


def _show_contrasts(page: Page, result: Comparison) -> None:
    joint = "and" if result.is_composition else "less"
    names = [f"{printable(pair.second, 40)} {joint} {printable(pair.first, 40)}" for pair in result.contrasts]
    names = names or [f"per {'squared ' * result.is_composition}unit of {printable(result.variable_name, 40)}"]
    heading = "Difference" if result.groups else "Slope"
    meaning = "The p-value is how often an effect this large would appear if there were none."
    if result.is_composition:
        heading = "Excess divergence"
        meaning = f"How much further apart samples are than the scatter within groups explains. {meaning}"
    form = ("z" if result.is_composition else "+z") + (".4f" if result.groups else ".4g")
    figures = [pair[2:] for pair in result.contrasts] or [(result.difference, result.low, result.high, result.p_value)]
    rows = [
        [name, f"{difference:{form}}", f"{low:{form}} to {high:{form}}", _p_value(p_value)]
        for name, (difference, low, high, p_value) in zip(names, figures, strict=True)
    ]
    page.table(["", heading, f"{100 * result.level:g}% interval", "p-value"], rows, meaning)


def show_comparison(page: Page, result: Comparison) -> None:
    """Add the tables, the sentences on how the test was done, and the figure."""
    units = f" Divergences are in {page.unit}." if result.is_composition else units_of([result.statistic], page)
    where = f"size of {result.size:,}" if result.coverage is None else f"coverage of {result.coverage:.2%}"
    adjusted = f", adjusted for {printable(', '.join(result.covariates))}" if result.covariates else ""
    page.say(f"{result.statistic} of {len(result.values):,} samples at a common {where}{adjusted}.{units}")
    show_filter(page, result.least_count)
    if result.groups:
        _show_groups(page, result)
    _show_contrasts(page, result)
    tried = f"all {result.n_permutations:,}" if result.exact else f"{result.n_permutations:,} random"
    n_subjects = 0 if result.subjects is None else len(set(result.subjects))
    if not result.n_permutations:
        page.say("The subjects are too few to permute, so this is the t-test, which assumes normal differences.")
    else:
        page.say(f"The test uses {tried} arrangements {_ARRANGEMENTS[result.design].format(n=n_subjects)}.")
    if (n_pairs := len(result.contrasts)) > 1:
        page.say(f"These allow for all {n_pairs:,} pairs. That any groups differ has the least of their p-values.")
    if n_pairs > 1 and min(_n_units(result, number) for number in range(len(result.groups))) == 2:
        page.say("A group of two can show little, so a large p-value for it does not mean that it is like the others.")
    if result.exact and result.n_permutations < _FEW_ARRANGEMENTS:
        page.say("With so few arrangements, the p-value cannot be small however much the groups differ.")
    show_left_out(page, result.left_out)
    meaning = "Each sample's value at the common depth."
    if result.is_composition:
        meaning = "A map on which samples that are alike lie close together. It is not adjusted for anything."
    page.figure(result.plot, meaning)
