"""The template language, against the jinja2 package as transformers configures it."""

import itertools
import random

import jinja2
import pytest
from jinja_cases import EXPRESSIONS, FAILING_EXPRESSIONS, FAILING_TEMPLATES, TEMPLATES, VARIABLES

from support.chat_templates import SPECIAL_TOKENS, prompt, prompt_error, template_folder

MESSAGES = [{"role": "user", "content": "x"}]
REQUEST = {"messages": MESSAGES, "chat_template_kwargs": VARIABLES}
REFUSALS = (jinja2.TemplateError, SyntaxError, TypeError, ValueError, LookupError, ArithmeticError, RecursionError)


def reference(source):
    from transformers.utils.chat_template_utils import render_jinja_template

    (text,), _ = render_jinja_template([MESSAGES], chat_template=source, **SPECIAL_TOKENS, **VARIABLES)
    return text


@pytest.fixture
def check(scoria, tmp_path):
    def compare(source):
        assert prompt(scoria, template_folder(tmp_path, source), REQUEST) == reference(source)

    return compare


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize("expressions", EXPRESSIONS)
def test_expressions(check, expressions):
    check("{{ [" + expressions + "] }}")


@pytest.mark.parametrize("source", TEMPLATES)
def test_statements(check, source):
    check(source)


@pytest.mark.parametrize("source", [f"{{{{ {text} }}}}" for text in FAILING_EXPRESSIONS] + FAILING_TEMPLATES)
def test_what_jinja_refuses_is_one_line_with_the_place(scoria, tmp_path, source):
    with pytest.raises(REFUSALS):
        reference(source)
    assert "at line 3:" in prompt_error(scoria, template_folder(tmp_path, "a\n\n" + source), REQUEST)


def test_random_whitespace_control(check):
    rng = random.Random(0)

    def piece():
        left, right = rng.choice(["", "", "-", "+"]), rng.choice(["", "", "-", "+"])
        tags = [f"{{%{left} set x = 1 {right}%}}", f"{{#{left} c {right}#}}", f"{{{{{left} 1 {right.strip('+')}}}}}"]
        return rng.choice([*tags, " ", " ", "\t", "\n", "\n", "\r\n", "\xa0", "a"])

    for _ in range(10):
        check("".join(piece() for _ in range(300)))


def test_every_small_slice(check):
    bounds = ["", -5, -2, -1, 0, 1, 3, 5]
    slices = [f"{a}:{b}:{c}" for a, b, c in itertools.product(bounds, bounds, ["", -9, -2, -1, 2])]
    check("{% set s = 'aé語🦊' %}" + "".join(f"{{{{ s[{it}], numbers[{it}] }}}}\n" for it in slices))


def test_every_small_split(check):
    texts = ["".join(letters) for size in range(6) for letters in itertools.product("é ", repeat=size)]
    calls = itertools.product(["split", "rsplit"], ["none", "' '", "'éé'"], [-1, 0, 1, 2])
    body = "".join(f"{{{{ s.{method}({separator}, {cuts}) }}}}" for method, separator, cuts in calls)
    check(f"{{% for s in {texts} %}}{body}\n{{% endfor %}}")


def each_line(expressions):
    return "".join(f"{{{{ [{it}] }}}}\n" for it in expressions)


def test_number_formats(check):
    integers, floats = [0, -7, 1234567, True], [0.0, -2.5, 120.0, 1234567.891, 1e-7, 1e16]
    cases = []
    for numbers, types in (integers, ["", "d", "x", "X", "o", "e"]), (floats, ["", ".3", "f", ".0f", "E", ".2g", "G"]):
        layouts = itertools.product(["", "<", "*^", "="], ["", "+", " "], ["", "12", "012", "_", "012_"], types)
        cases += [f"'{{:{''.join(layout)}}}'.format(n)" for layout in layouts]
        flags = itertools.product(["", "-", "0", "+0", " ", "#"], ["", "12"], [it for it in types if it[-1:].isalpha()])
        cases += [f"'%{''.join(layout)}' % n" for layout in flags]
        check(f"{{% for n in {numbers} %}}{each_line(cases)}{{{{ '{{0:,}} {{0:.1%}}'.format(n) }}}}{{% endfor %}}")
        cases.clear()


def test_random_wrapping(check):
    rng = random.Random(0)
    pieces = ["a", "bé", "word", "12", "-", "-", "--", " ", " ", "  ", ",", "\n", "\t"]
    cases = []
    for _ in range(1000):
        text = "".join(rng.choices(pieces, k=rng.randrange(25)))
        cases.append(f"{text!r} | wordwrap({rng.randint(1, 12)}, {rng.random() < 0.7}, none, {rng.random() < 0.7})")
    check(each_line(cases))


def test_random_pretty_printing(check):
    rng = random.Random(0)

    def value(depth):
        kind = rng.choice([int, str, list, tuple, dict][: 5 if depth else 2])
        if kind is int:
            return rng.randrange(10**9)
        if kind is str:
            return "".join(rng.choices(["word", "é", " ", " ", "\n"], [20, 5, 5, 5, 1], k=rng.choice([0, 3, 25, 60])))
        items = [value(depth - 1) for _ in range(rng.randrange(4))]
        return {rng.choice("abcdef") * 3: item for item in items} if kind is dict else kind(items)

    check(each_line(f"{value(3)!r} | pprint" for _ in range(300)))


def test_every_filter_and_test_of_jinja_exists(scoria, tmp_path):
    source = f"{{{{ {list(jinja2.defaults.DEFAULT_FILTERS)} | reject('filter') | list }}}}"
    source += f"{{{{ {list(jinja2.defaults.DEFAULT_TESTS)} | reject('test') | list }}}}"
    assert prompt(scoria, template_folder(tmp_path, source), REQUEST) == "['urlize'][]"
