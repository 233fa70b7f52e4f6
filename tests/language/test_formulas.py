"""Design matrices against R's model.matrix."""

import numpy as np
import pytest

import bootfold
from bootfold.core.columns import Factor
from bootfold.language.formula import parse_formula
from bootfold.language.frame import ModelFrame
from bootfold.language.functions import Functions
from bootfold.language.invariance import deletion_classes, unsettled_variables
from bootfold.language.syntax import deparse


@pytest.fixture(scope="module")
def frame_of(built_in):
    cars = built_in("mtcars").select_dtypes("number")
    columns = {name: cars[name].to_numpy(float) for name in cars}
    columns["g"] = Factor(cars.gear.to_numpy() - 3, ("a", "b", "c"))
    columns["h"] = Factor(cars.am.to_numpy(), ("u", "v"))
    columns["flag"] = cars.vs.to_numpy() == 1
    return lambda text: ModelFrame(parse_formula(text).expanded(), columns, np.arange(1, 33), Functions())


# The formula, ncol(X), sum(X * outer(sqrt(1:32), 1:ncol(X))) and the last column's name.
FROM_R = [
    ("mpg ~ wt*g", 6, 2073.48645377, "wt:gc"),
    ("mpg ~ g/wt", 6, 2100.7565799, "gc:wt"),
    ("mpg ~ wt + wt %in% g", 4, 1499.20097896, "wt:gc"),
    ("mpg ~ 0 + g + h", 4, 437.000720736, "hv"),
    ("mpg ~ 0 + wt + g:h", 7, 898.414906435, "gc:hv"),
    ("mpg ~ g:h", 7, 628.722024883, "gc:hv"),
    ("mpg ~ wt:g + h", 5, 1656.22376558, "wt:gc"),
    ("mpg ~ (wt + hp + g)^2 - wt:hp", 9, 133909.522108, "hp:gc"),
    ("mpg ~ hp:wt + wt - 1", 2, 131604.613966, "hp:wt"),
    ("mpg ~ flag + I(wt > 3)", 3, 452.045040794, "I(wt > 3)TRUE"),
    ("mpg ~ poly(wt, 3)", 4, 121.075765206, "poly(wt, 3)3"),
    ("mpg ~ poly(wt, 3, raw = TRUE)", 4, 26012.6200193, "poly(wt, 3, raw = TRUE)3"),
    ("mpg ~ poly(wt, hp, degree = 2)", 6, 157.62543908, "poly(wt, hp, degree = 2)5"),
    ("mpg ~ poly(wt, 2)*h", 6, 327.699752579, "poly(wt, 2)2:hv"),
    ("mpg ~ ns(hp, df = 4)", 5, 343.075815903, "ns(hp, df = 4)4"),
    ("mpg ~ ns(hp, knots = c(100, 150))", 4, 257.990263279, "ns(hp, knots = c(100, 150))3"),
    ("mpg ~ ns(hp, 3, intercept = TRUE) - 1", 3, 102.05928876, "ns(hp, 3, intercept = TRUE)3"),
    ("mpg ~ bs(hp, df = 6)", 7, 595.762859957, "bs(hp, df = 6)6"),
    (
        "mpg ~ bs(hp, knots = 120, degree = 2, Boundary.knots = c(40, 300))",
        4,
        423.094785994,
        "bs(hp, knots = 120, degree = 2, Boundary.knots = c(40, 300))3",
    ),
    (
        "mpg ~ scale(wt) + scale(hp, center = FALSE) + scale(qsec, scale = FALSE)",
        4,
        374.06094647,
        "scale(qsec, scale = FALSE)",
    ),
    ("mpg ~ factor(cyl) + log(hp, 2) + I(-wt^2)", 5, -3062.11305171, "I(-wt^2)"),
    ("mpg ~ relevel(g, ref = 'c') + I(hp %/% 50) + I(cyl %in% c(4, 8))", 5, 2165.2963538, "I(cyl %in% c(4, 8))TRUE"),
    ("mpg ~ ifelse(am == 1, wt, 0) + pmin(hp, 150) + sqrt(disp)", 4, 52452.2058673, "sqrt(disp)"),
]


@pytest.mark.parametrize(("text", "width", "checksum", "last_name"), FROM_R)
def test_the_design_is_rs(frame_of, text, width, checksum, last_name):
    design = frame_of(text).full
    assert (design.width, design.names[-1]) == (width, last_name)
    assert np.arange(1, width + 1) @ design.block() @ np.sqrt(np.arange(1, 33)) == pytest.approx(checksum, rel=1e-10)


@pytest.mark.parametrize(
    ("right", "terms", "intercept"),
    [
        ("a*b*c - a:b:c", "a b c a:b a:c b:c", True),
        ("(a + b)/c", "a b a:b:c", True),
        ("a + b %in% c", "a b:c", True),
        (". - b", "a c", True),
        (".^2 - 1", "a b c a:b a:c b:c", False),
        ("-1 + a + 1", "a", True),
        ("a + y + offset(b)", "a", True),
        ("a:a + (a + b)^5", "a b a:b", True),
        ("0 + `odd name` + Sepal.Length + class + lambda", "`odd_name` Sepal.Length class lambda", False),
    ],
)
def test_terms_expand_as_in_r(right, terms, intercept):
    formula = parse_formula(f"y ~ {right}").expanded(["y", "a", "b", "c"])
    assert " ".join(":".join(map(deparse, term)).replace(" ", "_") for term in formula.terms) == terms
    assert formula.intercept == intercept


@pytest.mark.parametrize(
    ("text", "by_span", "by_values"),
    [
        ("mpg ~ wt * g + log(hp) + poly(qsec, 2, raw = TRUE)", False, False),
        ("mpg ~ poly(wt, 3) * h + scale(hp)", False, True),
        ("mpg ~ poly(wt, 3):h", True, True),
        ("mpg ~ 0 + scale(wt)", True, True),
        ("mpg ~ bs(hp, df = 6)", True, True),
        ("mpg ~ I(wt > median(wt))", True, True),
        ("mpg ~ scale(abs(wt - mean(wt)))", True, True),
        ("mpg ~ ns(hp, knots = 120, Boundary.knots = c(50, 300))", False, False),
    ],
)
def test_a_design_knows_whether_its_training_rows_matter(frame_of, text, by_span, by_values):
    frame = frame_of(text)
    assert [bool(unsettled_variables(frame, kind)) for kind in ("span", "values")] == [by_span, by_values]


def test_deletions_in_one_class_teach_the_same_knots(frame_of):
    frame = frame_of("mpg ~ ns(hp, df = 3) + bs(wt, df = 4)")
    classes = deletion_classes(frame, unsettled_variables(frame, "span"))
    taught = [tuple(frame.design(np.delete(np.arange(32), row)).learned.values()) for row in range(32)]
    assert len(set(zip(classes, taught, strict=True))) == classes.max() + 1 < 20


def test_held_out_rows_are_centred_on_the_training_rows(frame_of):
    frame = frame_of("mpg ~ 0 + I(wt - mean(wt))")
    held_out = frame.design(np.array([31]), like=frame.design(np.arange(10)))
    assert held_out.block()[0, 0] == pytest.approx(2.78 - 3.128)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("mpg ~ log(wt - 2)", ["log(wt - 2)", "rows 19, 20, 26 and 28"]),
        ("log(am) ~ wt", ["log(am)", "rows 4, 5"]),
        ("mpg ~ poly(cyl, 3)", ["4 distinct values", "have 3"]),
        ("mpg ~ ply(wt, 2)", ["Did you mean poly?"]),
        ("mpg ~ poly(wt, 2, rwa = TRUE)", ["rwa"]),
        ("mpg ~ wt + (1 | cyl)", ["resampling.groups"]),
        ("mpg ~ wt^0.5", ["I()"]),
        ("mpg ~ 2 * wt", ["not a term"]),
        ("mpg ~ wt hp", ["character 10", "backticks"]),
        ("mpg ~ wt +", ["ends too early"]),
        ("mpg = wt", ["~"]),
        ("~ wt", ["no response"]),
        ("mpg ~ wt[am == 1]", ["dataset.where"]),
        ("mpg ~ mean(wt)", ["each row"]),
        ("mpg ~ log(poly(wt, 2))", ["term of its own"]),
        ("mpg ~ s(wt)", ["model: gam"]),
        ("mpg ~ eval('1')", ["eval", "not a known function"]),
        ("mpg ~ wt.__class__", ["wt.__class__"]),
        ("mpg ~ I(wt * 9^9^9^9)", ["infinite"]),
        ("mpg ~ poly(wt, 1e9)", ["10,000"]),
        ("mpg ~ " + "(" * 500 + "wt" + ")" * 500, ["100 levels"]),
        ("mpg ~ I(wt" + "*wt" * 5000 + ")", ["100 levels"]),
        ("mpg ~ (" + " + ".join(f"I(wt^{power})" for power in range(26)) + ")^20", ["10,000 terms"]),
        ("mpg ~ wt" + " " * 100_000 + "+ hp", ["100,000"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_mistakes_get_a_message(formula, words):
    with pytest.raises(bootfold.BootfoldError) as refusal:
        bootfold.run(dataset="mtcars", formula=formula)
    assert all(word in str(refusal.value) for word in words), refusal.value


def test_a_users_function_may_not_look_at_other_rows():
    functions = {"centred": lambda x: x - x.mean(), "less": lambda x, amount: x - amount}
    run = lambda formula: bootfold.run(dataset="mtcars", formula=formula, functions=functions).table.rmse[0]  # noqa: E731
    assert run("mpg ~ 0 + less(wt, mean(wt))") == pytest.approx(run("mpg ~ 0 + scale(wt)"))
    with pytest.raises(bootfold.BootfoldError, match="leak"):
        run("mpg ~ centred(wt)")
