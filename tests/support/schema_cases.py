"""Schemas such as clients send, each with valid documents. bench/masks.py times the same ones."""

from typing import Any

STRING, INTEGER, NUMBER, BOOLEAN = ({"type": name} for name in ("string", "integer", "number", "boolean"))

PROSE = 'The café by the river opens at 7:30, and "the usual" is 抹茶 with toast.\nNobody minds the rain 🦊.'
CODE = 'def load(path):\n    with open(path, "rb") as file:\n        return {"size": len(file.read())}  # C:\\data\n'


def record(optional: tuple[str, ...] = (), /, **properties: Any) -> dict[str, Any]:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def array(items: Any, **keywords: Any) -> dict[str, Any]:
    return {"type": "array", "items": items, **keywords}


def string(**keywords: Any) -> dict[str, Any]:
    return {"type": "string", **keywords}


def ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}


ZOD_EMAIL = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"

CASES: dict[str, tuple[Any, list[Any]]] = {
    "json_object": (
        {"type": "object"},
        [{}, {"title": PROSE, "tags": ["a", "b"], "author": {"name": "Ada", "né": 1815, "": None}, "score": -1.5e-7}],
    ),
    "anything": (True, [None, 12, [[], {"a": [True]}], PROSE]),
    "steps": (
        record(steps=array(record(explanation=STRING, output=STRING)), final_answer=STRING),
        [{"steps": [{"explanation": PROSE, "output": "8x = -30"}] * 3, "final_answer": "x = -15/4"}],
    ),
    "pydantic model": (
        {
            "$defs": {"Unit": {"enum": ["celsius", "fahrenheit"], "title": "Unit", "type": "string"}},
            "properties": {
                "city": {"title": "City", "description": "Where", "type": "string"},
                "unit": {**ref("Unit"), "default": "celsius"},
                "days": {"anyOf": [INTEGER, {"type": "null"}], "default": None},
            },
            "required": ["city"],
            "type": "object",
        },
        [{"city": "Tōkyō", "unit": "fahrenheit", "days": None}, {"days": 3, "city": "Oslo"}],
    ),
    "file tool": (
        record(("mode",), path=STRING, content=string(maxLength=524288), mode={"enum": ["w", "a"]}),
        [{"path": "src/load.py", "content": CODE * 3}],
    ),
    "short strings": (
        record(
            code=string(minLength=2, maxLength=3), title=string(maxLength=20), body=string(minLength=40, maxLength=99)
        ),
        [{"code": "🦊é語", "title": "A walk by the river", "body": PROSE}],
    ),
    "bounded numbers": (
        record(
            age={"type": "integer", "minimum": 0, "maximum": 130},
            share={"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
            latitude={"type": "number", "minimum": -89.5, "maximum": 89.25},
            debt={"type": "integer", "exclusiveMaximum": -1000, "minimum": -9007199254740991},
            minutes={"type": "integer", "multipleOf": 15, "minimum": 1},
            price={"type": "number", "multipleOf": 0.25, "maximum": 1000, "minimum": -3},
        ),
        [{"age": 130, "share": 0.999, "latitude": -89.5, "debt": -123456789, "minutes": 1440, "price": 19.75}],
    ),
    "tree": (
        {"$defs": {"node": record(value=NUMBER, children=array(ref("node"), maxItems=2))}, **ref("node")},
        [{"value": 1, "children": [{"value": 2.5e30, "children": [{"value": 0, "children": []}]}] * 2}],
    ),
    "linked list": (
        record(name=STRING, next={"anyOf": [{"$ref": "#"}, {"type": "null"}]}),
        [{"name": "first", "next": {"name": "second", "next": {"name": "third", "next": None}}}],
    ),
    "tagged union": (
        array(
            {
                "oneOf": [
                    record(size=NUMBER, kind={"const": "circle"}),
                    record(size=array(NUMBER, minItems=2, maxItems=2), kind={"const": "box"}),
                    {"type": "object", "properties": {"text": STRING}, "required": ["text"]},
                    INTEGER,
                ]
            },
            minItems=1,
        ),
        [[{"size": 2, "kind": "circle"}, {"size": [1, 2.5], "kind": "box"}, {"text": "a label"}, 7]],
    ),
    "overlapping union": (
        {
            "anyOf": [
                record(a=STRING, b=INTEGER),
                record(a=string(maxLength=4), c=BOOLEAN),
                record(a={"enum": ["x", 1]}),
            ]
        },
        [{"a": "a longer text", "b": 1}, {"a": "abcd", "c": True}, {"a": "x"}],
    ),
    "tuple": (
        {
            "type": "array",
            "prefixItems": [STRING, {"type": ["integer", "null"]}, BOOLEAN],
            "items": False,
            "minItems": 2,
        },
        [["left", None], ["right", 4, False]],
    ),
    "matrix": (
        array(array(INTEGER, minItems=3, maxItems=3), minItems=2, maxItems=1000000),
        [[[1, 20, 300], [-4, 0, 65536], [7, 8, 9]]],
    ),
    "mixed enum": (
        array({"enum": ["a", "ab", 'q"\\\n', "é", 1, 10, 1.5, None, True, [1, "x"], {"k": [], "j": {}}]}, minItems=3),
        [["ab", 'q"\\\n', "é", 10, 1, 1.5, None, [1, "x"], {"k": [], "j": {}}]],
    ),
    "large enum": (
        array({"enum": [f"{word}_{n}" for word in ("north", "south", "east", "west") for n in range(250)]}, minItems=1),
        [["north_0", "west_249", "east_17"]],
    ),
    "patterns": (
        record(
            slug=string(pattern="^[a-z0-9]+(-[a-z0-9]+)*$", maxLength=30),
            phone=string(pattern=r"^\+?[0-9]{1,3} \([0-9]{3}\) [0-9]{3}-[0-9]{4}$"),
            name=string(pattern="^[A-Za-z ]{1,40}$"),
            pairs=string(pattern="^(ab|語🦊)+$", minLength=5, maxLength=9),
            note=string(pattern="[.!]", maxLength=50),
        ),
        [
            {
                "slug": "a-walk-by-the-river-2",
                "phone": "+1 (555) 010-9999",
                "name": "Ada King Countess of Lovelace",
                "pairs": "ab語🦊ab",
                "note": "Ring twice. The bell is weak",
            }
        ],
    ),
    "times": (
        record(**{name: string(format=name) for name in ("date", "time", "date-time", "duration")}),
        [{"date": "2000-02-29", "time": "23:59:00.5Z", "date-time": "1999-12-31T08:00:00-05:30", "duration": "P1DT2H"}],
    ),
    "addresses": (
        record(
            **{name: string(format=name) for name in ("uuid", "ipv4", "ipv6", "email", "hostname", "uri")},
            zod=string(format="email", pattern=ZOD_EMAIL),
        ),
        [
            {
                "uuid": "123e4567-e89b-12d3-a456-426614174000",
                "ipv4": "192.0.2.255",
                "ipv6": "2001:db8::8a2e:370",
                "email": "ada.lovelace@mail.example.org",
                "hostname": "docs.example.com",
                "uri": "https://example.com:8080/a/b%20c?q=river#top",
                "zod": "o'neil+news@example.com",
            }
        ],
    ),
    "maps": (
        record(
            counts={"type": "object", "additionalProperties": INTEGER, "minProperties": 2, "maxProperties": 4},
            flags={"type": "object", "propertyNames": {"pattern": "^[ab]+$"}, "additionalProperties": BOOLEAN},
            sides={"type": "object", "propertyNames": {"enum": ["left", "right"]}, "additionalProperties": NUMBER},
            open={**record(("a",), a=INTEGER, b=STRING), "additionalProperties": BOOLEAN},
        ),
        [
            {
                "counts": {"apples": 3, "apple": 1, "pêches": 12},
                "flags": {"a": True, "ab": False},
                "sides": {"right": 1, "left": 2},
                "open": {"b": "text", "bb": True, "a": 1},
            }
        ],
    ),
    "allOf": (
        {
            "$defs": {"base": {"properties": {"id": {"type": "integer", "minimum": 1}}, "required": ["id"]}},
            "allOf": [
                ref("base"),
                {"properties": {"id": {"maximum": 99}, "role": {"enum": ["admin", "user", 3]}}},
                {"properties": {"role": string(maxLength=4), "never": False}, "type": "object"},
            ],
            "anyOf": [{"required": ["role"]}, {"properties": {"id": {"const": 7}}}],
        },
        [{"id": 99, "role": "user"}, {"id": 7}],
    ),
}
