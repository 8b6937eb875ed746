"""What the masks let through is valid under the jsonschema package, and what is valid gets through."""

import itertools
import json
import math
import random
import re

import jsonschema
import pytest
from grammar_driver import GrammarDriver

from support import trained_tokenizers as trained
from support.schema_cases import BOOLEAN, CASES, INTEGER, STRING, array, record, ref, string

SAMPLES = 50  # of each of the 20 schemas


def layouts(document):
    yield json.dumps(document, ensure_ascii=False)
    yield json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    yield json.dumps(document, ensure_ascii=False, indent=2)


def save_with_json_tokens(folder, tokenizer):
    """Adds tokens that cross the borders between rules: random cuts of the documents."""
    rng = random.Random(0)
    text = "".join(text for _, documents in CASES.values() for document in documents for text in layouts(document))
    cuts = (text[at : at + rng.randint(2, 12)] for at in rng.choices(range(len(text)), k=1500))
    tokenizer.add_tokens([cut for cut in cuts if cut.isascii()])
    return trained.save_folder(folder, tokenizer, config={}, tokenizer_config={"eos_token": "</s>"})


@pytest.fixture(scope="module")
def driver(build_dir, tmp_path_factory):
    return GrammarDriver(build_dir, save_with_json_tokens(tmp_path_factory.mktemp("bpe"), trained.byte_level()))


def strict_json(data: bytes):
    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), "a key is repeated"
        return dict(pairs)

    document = json.loads(data.decode(), object_pairs_hook=unique)
    json.dumps(document, allow_nan=False, ensure_ascii=False).encode()  # fails on infinity and on a lone surrogate
    return document


def validator(schema):
    return jsonschema.Draft202012Validator(schema, format_checker=jsonschema.Draft202012Validator.FORMAT_CHECKER)


def assert_samples_valid(driver, schemas, count):
    answers = driver.ask({"schema": schema, "samples": count} for schema in schemas)
    for schema, samples in zip(schemas, answers, strict=True):
        assert isinstance(samples, list), (schema, samples)
        finished = [bytes(sample) for sample in samples if sample is not None]
        assert len(finished) >= 0.9 * count, schema
        for sample in finished:
            validator(schema).validate(strict_json(sample))


def test_random_replies_are_valid(driver):
    assert_samples_valid(driver, [schema for schema, _ in CASES.values()], SAMPLES)


def test_random_replies_of_sentence_piece_are_valid(build_dir, tmp_path):
    model = trained.save_folder(tmp_path, trained.sentence_piece(), config={}, tokenizer_config={"eos_token": "</s>"})
    assert_samples_valid(GrammarDriver(build_dir, model), [CASES[name][0] for name in ("steps", "patterns")], 10)


def test_masks_forbid_nothing_that_the_parser_takes(driver):
    answers = driver.ask({"schema": schema, "samples": 2, "audit": True} for schema, _ in CASES.values())
    assert [answer for answer in answers if not isinstance(answer, list)] == []


@pytest.mark.parametrize("name", CASES)
def test_valid_documents_are_accepted_however_they_are_cut(driver, name):
    schema, documents = CASES[name]
    for document in documents:
        validator(schema).validate(document)
    texts = [text for document in documents for text in layouts(document)] * 5
    assert all(driver.accepts(schema, *texts))


def assert_agrees(driver, cases):
    """Each case is a schema and texts. The reference says which of them are valid."""
    answers = driver.ask({"schema": schema, "texts": texts} for schema, texts in cases)
    for (schema, texts), answer in zip(cases, answers, strict=True):
        valid = [text for text in texts if validator(schema).is_valid(json.loads(text))]
        if isinstance(answer, dict):
            assert "allows no value" in answer["error"] and not valid, (schema, answer)
        else:
            assert list(itertools.compress(texts, answer)) == valid, schema


def test_bounds_on_numbers(driver):
    rng = random.Random(0)
    edges = [0, 1, 9, 10, 99, 100, 101, 0.5, 0.05, 0.125, 9.75, 10.5, 2**53 + 1, 1e18]
    edges += [-edge for edge in edges if edge]
    keywords = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
    cases = []
    for kind in ["integer", "number"] * 60:
        bounds = {keyword: rng.choice(edges) for keyword in rng.sample(keywords, 2)}
        near = [math.floor(bound) + step for bound in bounds.values() for step in (-1, 0, 1, 2)] + [0, 15, -30]
        texts = list(map(str, near))
        if kind == "number":
            small = [bound for bound in bounds.values() if abs(bound) < 1e9]
            texts += [f"{bound + step:.{places}f}" for bound in small for step in (-0.01, 0, 0.01) for places in (3, 9)]
        cases.append(({"type": kind, **bounds}, texts))
    quarters = [str(n / 8) for n in range(-9, 30)] + [str(n) for n in range(-15, 50)]
    cases += [({"type": "number", "multipleOf": factor}, quarters) for factor in (0.25, 1.5, 7, 10)]
    cases.append(({"type": "number", "exclusiveMaximum": 1}, ["0.9999999999999999", "0.99999999999999999"]))
    assert_agrees(driver, cases)


def random_pattern(rng, depth=0):
    def part():
        if depth < 2 and rng.random() < 0.3:
            atom = f"({rng.choice(['', '?:'])}{random_pattern(rng, depth + 1)})"
        else:
            atom = rng.choice(["a", "b", "é", ".", "[ab]", "[^a]", r"\d", r"[\da-]", r"\x61", r"\u00e9", r"\-"])
        return atom + rng.choice(["", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}", "+?"])

    options = ("".join(part() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 2])))
    return "|".join(
        rng.choice(["", "^"]) + option + rng.choice(["", "$"]) if depth == 0 else option for option in options
    )


def test_random_patterns_with_lengths(driver):
    rng = random.Random(0)
    cases = []
    for number in range(120):
        pattern = random_pattern(rng)
        if number % 4 == 0:
            pattern = f"^(?{rng.choice('=!')}{random_pattern(rng)})({pattern})"
        lengths = rng.choice([{}, {"minLength": 3}, {"maxLength": 2}, {"minLength": 3, "maxLength": 3}])
        words = ["".join(rng.choices("abé1-", k=rng.randrange(6))) for _ in range(30)]
        cases.append((string(pattern=pattern, **lengths), [json.dumps(w, ensure_ascii=number % 2) for w in words]))
    assert_agrees(driver, cases)


def random_schema(rng, depth=0):
    def part():
        return random_schema(rng, depth + 1) if depth < 3 else rng.choice([True, False, STRING, INTEGER, {"$ref": "#"}])

    def some(items):
        return rng.sample(items, rng.randint(1, 2))

    values = [None, True, 0, 2, 2.5, "", "ab", [], [2], {}, {"a": 2}]
    makers = {
        "type": lambda: some(["null", "boolean", "integer", "number", "string", "array", "object", "object"]),
        "enum": lambda: rng.sample(values, 5),
        "properties": lambda: {name: part() for name in some("abc")},
        "required": lambda: some("abc"),
        "prefixItems": lambda: [part(), part()],
        **dict.fromkeys(["items", "additionalProperties"], part),
        **dict.fromkeys(["anyOf", "oneOf", "allOf"], lambda: [random_schema(rng, depth + 1) for _ in range(2)]),
        **dict.fromkeys(["minimum", "exclusiveMaximum", "minLength", "maxLength"], lambda: rng.randrange(4)),
        **dict.fromkeys(["minItems", "maxItems", "minProperties", "maxProperties"], lambda: rng.randrange(3)),
    }
    keywords = rng.sample(list(makers), rng.randrange(6 - min(depth, 4))) + ["type"] * rng.randrange(2)
    return {keyword: makers[keyword]() for keyword in keywords}


def test_random_replies_to_random_schemas_are_valid(driver):
    rng = random.Random(0)
    schemas = [random_schema(rng) for _ in range(150)]
    answers = driver.ask({"schema": schema} for schema in schemas)
    compiled = [schema for schema, answer in zip(schemas, answers, strict=True) if answer == []]
    assert len(compiled) > len(schemas) / 2
    assert_samples_valid(driver, compiled, 3)


def test_escapes_count_as_the_characters_that_they_stand_for(driver):
    texts = [r'"\ud83e\udd8a\n"', r'"\uD83E\uDD8A"', r'"\u0061\/\\"', r'"🦊\""', r'"\uffff\ud7ff"']
    assert_agrees(driver, [(string(minLength=2, maxLength=2), texts), (string(pattern="^🦊"), texts)])


def test_dates_follow_the_calendar(driver):
    years, months, days = ("0000", "1900", "2000", "2023", "2024"), ("00", "02", "04", "12", "13"), range(28, 33)
    assert_agrees(driver, [(string(format="date"), [f'"{y}-{m}-{d}"' for y in years for m in months for d in days])])


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ({"type": "object"}, '{"a":1,"b":2,"a":3}'),
        ({"type": "object"}, r'{"é":1,"\u00e9":2}'),
        ({"type": "object"}, '{"":1,"":2}'),
        ({"properties": {"a": INTEGER}, "additionalProperties": True}, r'{"\u0061":"text"}'),
        ({"properties": {"a": False}, "additionalProperties": True}, '{"a":1}'),
        (record(("a",), a=INTEGER), '{"a":1,"a":1}'),
        (record(a=INTEGER, b=INTEGER), '{"b":1,"a":1}'),
        ({"properties": {"a": INTEGER}}, '{"b":1}'),
        (True, "1e999"),
        (True, "01"),
        (True, "[1,]"),
        (True, "[" + " " * 100 + "]"),
    ],
)
def test_texts_that_are_never_written(driver, schema, text):
    assert driver.accepts(schema, text) == [False]


def test_forms_of_older_drafts(driver):
    pair = {"type": "array", "items": [INTEGER, STRING], "additionalItems": BOOLEAN}
    assert driver.accepts(pair, '[1,"a",true]', '[1,"a",1]', '["a"]') == [True, False, False]
    assert driver.accepts({"minimum": 1, "exclusiveMinimum": True}, "1", "2") == [False, True]
    escaped = {"definitions": {"a/b c": INTEGER}, "anyOf": [{"not": {}}, {"$ref": "#/definitions/a~1b%20c"}]}
    assert driver.accepts(escaped, "1", "null") == [True, False]


@pytest.mark.parametrize(
    ("keyword", "value", "reason"),
    [
        ("uniqueItems", True, "not supported"),
        ("not", STRING, "not supported"),
        ("if", STRING, "not supported"),
        ("patternProperties", {"^a": STRING}, "not supported"),
        ("oneOf", [INTEGER, {"type": "number"}], "two of its options"),
        ("oneOf", [{"required": ["a"]}, {"required": ["b"]}], "two of its options"),
        ("propertyNames", {"maxLength": 1}, "limits the length"),
        ("format", "colour", "none of date"),
        ("pattern", r"(a)\1", r"the escape \1"),
        ("pattern", "a(?=b)", "lookahead"),
        ("pattern", "(a", "unfinished"),
        ("pattern", "(" * 1000, "nested"),
        ("pattern", "a.{30}$", "states"),
        ("pattern", "((){9999}){9999}", "too large"),
        ("multipleOf", 0, "not above 0"),
        ("multipleOf", 1e300, "too many digits"),
        ("minLength", "3", "whole number"),
        ("required", True, "list of strings"),
        ("type", "int", "JSON type"),
        ("$ref", "#/$defs/none", "not the path"),
        ("$ref", "other.json", "not the path"),
    ],
)
def test_a_keyword_that_cannot_be_enforced_is_refused_only_if_strict(driver, keyword, value, reason):
    schema = record(list=array({keyword: value}))
    assert re.search(
        f'"{re.escape(keyword)}" at "#/properties/list/items".*{re.escape(reason)}', driver.refusal(schema)
    )
    assert driver.accepts(schema, '{"list":[1]}', '{"list":1}', strict=False) == [True, False]


@pytest.mark.parametrize(
    "schema",
    [
        False,
        {"enum": []},
        {"allOf": [STRING, INTEGER]},
        {"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2},
        string(pattern="^(aa)*$", minLength=100001, maxLength=100001),
        string(pattern=r"[\ud800-\udfff]"),
        array(True, minItems=2, maxItems=1),
        record(again={"$ref": "#"}),
        {**record(a=STRING), "minProperties": 2},
        {"const": {"a": 1}, "required": ["b"]},
    ],
)
def test_a_schema_without_values_is_refused(driver, schema):
    assert "allows no value" in driver.refusal(schema, strict=False)


def test_parts_without_values_are_never_entered(driver):
    never = record(a=STRING, b=False)
    schemas = [record(("x",), x=never), array(never), {"anyOf": [never, INTEGER]}, {"additionalProperties": never}]
    assert_samples_valid(driver, schemas, 20)


def test_limits_are_named(driver):
    for circle in [{"$ref": "#"}, {"anyOf": [{"$ref": "#"}, STRING]}]:
        assert "in a circle" in driver.refusal(circle)
    product = {"allOf": [{"anyOf": [{"minLength": n}, {"minItems": n}]} for n in range(40)]}
    assert "too many combinations" in driver.refusal(product)
    assert "not a JSON Schema" in driver.refusal([])


def test_ambiguity_does_not_multiply(driver):
    """2^60 readings of one text, which would run into the timeout."""
    twice = {"anyOf": [array(ref("twice")), array(ref("twice"), maxItems=5), INTEGER]}
    assert driver.accepts({"$defs": {"twice": twice}, **ref("twice")}, "[" * 60 + "1" + "]" * 60) == [True]
    levels = {str(n): {"anyOf": [ref(str(n + 1)), ref(str(n + 1))]} for n in range(60)}
    assert driver.accepts({"$defs": {**levels, "60": INTEGER}, **ref("0")}, "1") == [True]


def test_many_options_may_begin_alike(driver):
    tagged = {"anyOf": [record(id=string(), kind={"const": n}) for n in range(200)]}
    assert all(driver.accepts(tagged, *(f'{{"id":"a","kind":{n}}}' for n in (0, 100, 199))))


def test_replies_stay_valid_past_the_limits_on_work(driver):
    """There are more kinds of string than are followed at once, and more states than a mask may visit."""
    options = [string(pattern=f"^.*[a-m].{{{n % 8}}}$", minLength=12, maxLength=12 + n) for n in range(100)]
    assert_samples_valid(driver, [{"anyOf": options}], 2)


def test_long_and_deep_replies_outlast_the_caches(driver):
    counted = record(text=string(minLength=2000, maxLength=2000), list=array(True, minItems=300, maxItems=300))
    texts = [json.dumps({"text": "a" * 2000, "list": [1] * items}) for items in (300, 301)]
    assert driver.accepts(counted, *texts) == [True, False]
    assert driver.accepts(True, "[" * 1000 + "]" * 1000, "[" * 1000 + "]" * 999) == [True, False]
    chain = {str(n): array(ref(str(n + 1))) for n in range(5000)}
    assert driver.accepts({"$defs": {**chain, "5000": INTEGER}, **ref("0")}, "[[]]", "[[1]]") == [True, False]
