"""What users' programs and scripts rely on. Each list in public/ has one item a line, and only ever grows."""

import dataclasses
import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from support.build import ROOT
from support.scripted_chat import play
from support.surface import exported_symbols, flags_in, help_texts

HERE = Path(__file__).resolve().parent
SOURCES = ROOT / "src"


def assert_listed(name: str, offered: Iterable[str]) -> None:
    file, offered = HERE / "public" / name, set(offered)
    listed = set(file.read_text().splitlines())
    gone, new = ("\n".join(sorted(items)) for items in (listed - offered, offered - listed))
    assert not gone, f"Users rely on these, so bring them back:\n{gone}"
    assert not new, f"If these are meant to last, add them to {file}:\n{new}"


def test_commands_and_flags(scoria):
    def lines(command: str, text: str) -> Iterator[str]:
        arguments = re.findall(r"^  ([A-Z]+)(?: (\w+\|\S+))?", text.partition("OPTIONS:")[0], re.M)
        places = {f"{place}:{name}": choices for place, (name, choices) in enumerate(arguments, 1)}
        for word, values in (places | flags_in(text)).items():
            yield from (f"{command} {word} {value}".strip() for value in values.split("|"))

    helps = {"scoria": scoria("--help").stdout.decode()}
    helps |= {f"scoria {name}": text for name, text in help_texts(scoria).items()}
    assert_listed("commands.txt", (line for command, text in helps.items() for line in lines(command, text)))


def test_environment_variables():
    """The sandbox is left out: it looks at the drivers' variables only to let them reach their files."""
    texts = [file.read_text() for file in SOURCES.rglob("*pp") if not file.is_relative_to(SOURCES / "trust")]
    readers = "".join(text for text in texts if re.search(r'environment_variable\(|Variable = "', text))
    without_those_set = re.sub(r'\{"\w+", "[^A-Z"]*"\},', "", readers)
    assert_listed("variables.txt", re.findall(r'"([A-Z]{3,}|[A-Z]+_[A-Z_]+|[a-z]+_proxy)"', without_those_set))


def test_routes(server):
    described = server.http.get("/openapi.json").json()["paths"]
    routes = [("GET", "/"), *((method.upper(), path) for path, methods in described.items() for method in methods)]
    for method, path in routes:
        response = server.http.request(method, path)
        assert response.status_code != 405 and "unknown_url" not in response.text, path
    assert_listed("routes.txt", (f"{method} {path}" for method, path in routes))


def test_metrics(server):
    server.post("/v1/chat/completions", **play())
    text = server.http.get("/metrics").text
    kinds = re.findall(r"^# TYPE (.*)", text, re.M)
    samples = re.findall(r"^(\w+)\{(.*)\}", text, re.M)
    labels = [f"{name} by {label}" for name, pairs in samples for label in re.findall(r'(\w+)="', pairs)]
    assert_listed("metrics.txt", kinds + labels)


def test_cpp_symbols(build_dir):
    def short(symbol: str) -> str:
        symbol = re.sub(r"\[abi:cxx11\]|__cxx11::", "", symbol)
        symbol = re.sub(
            r"basic_(string(?:_view)?)<char, std::char_traits<char>(, std::allocator<char>)? >", r"\1", symbol
        )
        return re.sub(r", std::allocator<[\w: ]+> |, \d{20}ul", "", symbol)

    assert_listed("symbols.txt", map(short, exported_symbols(build_dir)))


def test_python_names_and_arguments(package):
    def arguments(name: str, function: object) -> Iterator[str]:
        given = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
        for place, argument in enumerate(given, 1):
            position = f"{place}:" if argument.kind == argument.POSITIONAL_OR_KEYWORD else ""
            yield f"{name} {position}{argument.replace(annotation=argument.empty)}"

    def lines(name: str, value: object) -> Iterator[str]:
        yield name
        if inspect.isfunction(value):
            yield from arguments(name, value)
        elif inspect.isclass(value) and issubclass(value, dict):
            yield from (f"{name}[{key}]" for key in value.__optional_keys__)
        elif dataclasses.is_dataclass(value):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
        elif inspect.isclass(value):
            yield from arguments(name, value)
            owners = [owner for owner in value.__mro__ if owner.__module__.startswith("scoria")]
            for member in {member for owner in owners for member in vars(owner) if not member.startswith("_")}:
                yield from lines(f"{name}.{member}", getattr(value, member))

    names = [*package.__all__, "__version__"]
    assert_listed("python.txt", (line for name in names for line in lines(name, getattr(package, name))))
