"""Templates for test_jinja_language.py. The jinja2 package says what each must give."""

VARIABLES = {
    "text": "  Tōkyō 語🦊 café\u3000\n",
    "odd": 'it\'s "q" \\ \t\n\r\b\f\x00\x1f\x7f\x85\xa0\xad\u2028é🦊\U000e0001<&>',
    "numbers": [3, 1, 2, 1],
    "floats": [0.1, 1.0, -0.0, 1e15, 1e16, 1.5e-4, 1e-5, 1e100, 123456789.125, 2.5e-300],
    "data": {"z": 1, "a": [True, None, 2.5], "B": {"items": "key", "é": "<b>"}, "empty": {}, "nothing": []},
    "people": [{"name": "bo", "age": 30, "pet": {"kind": "cat"}}, {"name": "Al", "age": 30}, {"name": "Cy", "age": 7}],
    "null": None,
}

# Each is printed inside a list, which shows its type as well as its value.
EXPRESSIONS = r"""
1_000, 1.5, 1e3, 2E-2, true, True, false, none, None, 'a' "b", (), (1,), (1, 2), [1, 2,], {'a': {'b': 1}}
{1: 2, 1.0: 3}
dict(range(20) | map('string') | batch(2))['14'], dict(range(20) | map('string') | batch(2), **{'16': 0, '2': 0})
'\n\t\\\'\"\x41\u00e9\U0001F98A\101\0\q', "}} %} #}"
text, odd, "it's", 'say "x"', floats, data, missing
1 + 2 * 3, (1 + 2) * 3, 2 ** 3 ** 2, -2 ** 2, 2 ** -1, 1 - 2 - 3, +3, - -3, true + true, 1 ~ 2 * 3, 'a' + 1 ~ 2
7 / 2, 4 / 2, 7 // 2, -7 // 2, 7 // -2, -7 // -1, -7 % 3, 7 % -3, 7.5 // 2, -7.5 % 2, 0.1 + 0.2, 2 ** 62, 2.0 ** 0.5
'ab' * 2, 2 * 'ab', 'ab' * -1, [1] * 3, [1] + [2], (1,) + (2,), 1 ~ none ~ missing ~ [1] ~ true
1 < 2 < 3, 3 > 2 > 2, 1 == 1.0, 1 == true, 1 != '1', 'a' < 'é', [1, 2] < [1, 3], [1] <= [1, 0], (1,) == [1], 2 >= 2
{'a': 1, 'b': 2} == {'b': 2, 'a': 1}, missing == missing, missing == none, missing != 1, null == none
'語' in text, '' in '', 1 in numbers, 'z' in data, 1 in data, 'q' not in text, not 1 in numbers, 1 in missing
0 or 'x', 1 and 'x', '' and missing.x, 1 or missing.x, not [], not {}, not 0.0, not 'a', not not null, 1 or 0 and 0
1 if 0 else 2 if 0 else 3, 1 if 0, 1 if 1 else missing.x, (1 if 0) is defined
numbers[0], numbers[-1], numbers[4], numbers[-5], numbers.1, [[1, 2]].0.1
text[3], text[-8], text[99], numbers['x']
numbers[1:], numbers[:-1], numbers[::-1], numbers[none:none:2], numbers[9:], (1, 2)[1:], text[2:9], text[::-3]
data.z, data['z'], data.B['items'], data.B.items is callable, data['items'] is callable, data.nope, null.x, null[0]
missing is defined, missing is undefined, missing is iterable, missing is sequence, missing is mapping, missing is none
null is none, 1 is number, true is number, true is integer, 1 is boolean, 1.0 is float, 1 is true, false is false
'a' is string, 'a' is sequence, data is sequence, data is mapping, 1 is iterable, null is iterable, range is callable
3 is odd, 3 is even, 9 is divisibleby 3, 9 is not divisibleby(2), 1 is in numbers, 1 is eq 1, 1 is lt 2, 2 is ge 3
'ab' is lower, 'A1' is upper, '1' is upper, false is sameas false, 0 is sameas false, data is sameas data
missing | default('d'), null | default('d'), null | d('d', true), '' | default('d', boolean=true), missing | default
missing | length, missing | list, missing | string, missing | trim, missing | items | list, missing | join
missing | first
text | length, text | trim, 'xxaxx' | trim('x'), 5 | trim, text | upper, 'ÀB' | lower, 'straße' | upper, null | string
'hELLO wORLD' | capitalize, "it's a-b (c) éa" | title, "it's a-b 1x éa".title(), odd | e | string ~ ''
'a' | safe ~ ''
'aaa' | replace('a', 'bb', 2), 121 | replace(1, 3)
'é語'.replace('', '-'), 'ab'.replace('', '-', 2), ''.replace('', 'x')
'a\nb\n\nc\n' | indent, 'a\n\nb' | indent(2, true, true), 'a\r\nb' | indent('> ', first=true)
'' | indent(first=true)
'42' | int, ' -7 ' | int, '4.9' | int, 'x' | int, 'x' | int(5), 'ff' | int(base=16), -2.9 | int, null | int, true | int
'1.5' | float, '1e3' | float, 2 | float, 'x' | float, -3 | abs, -2.5 | abs, 'inf' | float, 'nan' | float
2.5 | round, 2.675 | round(2), 7 | round, 1250 | round(-2), 2.11 | round(1, 'ceil'), 2.9 | round(method='floor')
'%s=%d%%' % ('é', 3), '%5s|%-5s|%03d|%.2f|%r|%.1s' % ('é', 'b', -7, 2.5, 'q', 'xy'), '%(z)s' % data, '%s' % [1]
'%s, %s' | format('a', 1), '%(k)d' | format(k=2.9), '{} {}'.format('a', 1), '{1}{0}{k}{{}}'.format(1, 2, k=3)
data | tojson, odd | tojson, floats | tojson, (1, 'a') | tojson, {1: 2, none: 3, 1.5: true} | tojson
data | tojson(indent=2), data | tojson(indent='\t'), data | tojson(indent=0), odd | tojson(ensure_ascii=true)
data | tojson(separators=(',', ':')), data | tojson(sort_keys=true), ['inf' | float, 'nan' | float] | tojson
numbers | first, numbers | last, [] | first, text | last, data | first, numbers | reverse | list
'a語' | reverse
numbers | sort, numbers | sort(reverse=true), ['b', 'A', 'C'] | sort, ['b', 'A', 'C'] | sort(case_sensitive=true)
people | sort(attribute='age', reverse=true), data | dictsort, {'a': 2, 'b': 1} | dictsort(by='value')
numbers | min, numbers | max, people | max(attribute='age'), [] | max, numbers | sum, people | sum('age', 1)
numbers | unique | list, ['a', 'A'] | unique | list, people | unique(attribute='age') | list, 'a語' | list, data | list
numbers | join, numbers | join(', '), people | join('/', attribute='name'), data | items | list, data | count
people | map(attribute='name') | list, people | map(attribute='pet', default=0) | list, null | map('upper') | list
people[:1] | map(attribute='pet.kind') | list, [[1, 2]] | map(attribute='1') | list
['ab'] | map('replace', 'a', 'x') | list
numbers | select('odd') | list, numbers | reject('>', 1) | list, [0, 1, ''] | select | list, null | select | list
people | selectattr('pet') | list, people | rejectattr('age', 'equalto', 30) | list, 1 if [] | select else 0
text.strip(), text.lstrip(), text.rstrip(), '語a語é'.strip('é語'), 'aa'.strip('a'), text.strip(none), ' a'.strip('')
text.split(), 'a,b,,'.split(','), 'a,b,c'.split(',', 1), 'a,b,c'.rsplit(',', maxsplit=1), ''.split(), ''.split(',')
odd.splitlines(), 'a\r\nb\n'.splitlines(true), 'a=b=c'.partition('='), 'a=b=c'.rpartition('='), 'a'.rpartition('=')
text.startswith('  T'), 'ab'.endswith(('x', 'b')), 'ab'.startswith('b', 1)
'ab'.removeprefix('a'), 'ab'.removesuffix('a')
text.find('c'), text.rfind('ō'), text.find('ō', 4), text.find('ō', -13), text.find('x')
text.index('語'), text.count('ō')
'12'.isdigit(), ''.isdigit(), 'é語'.isalpha(), 'a1'.isalnum(), ' \n'.isspace(), 'aB'.capitalize(), '-'.join(['a', 'b'])
data.get('z'), data.get('x'), data.get('x', 5), data.keys() | list, data.values() | list, data.items() | list
numbers.count(1), numbers.index(2), numbers.copy(), numbers.append is defined, data.update is defined
range(3) | list, range(1, 9, 3) | list, range(3, 0, -1) | list, range(-1) | list, range(*[1, 3]) | list
dict(a=1), dict(data.B, z=0), dict([('a', 1)]), dict(**{'k': 1}), namespace({'a': 1}, b=2).a, namespace().x
strftime_now('%%') ~ strftime_now('%Y-%m-%d') | length, strftime_now is defined, bos_token, tools, documents
0x1F, 0o17, 0B1_01, {(1, 2): 3}[1, 2], data | attr('get')('z'), data | attr('z'), {'pop': 1}.pop, {'pop': 1}['pop']
'<' | safe + '<', '<' + '<' | safe, '<' | e | e, '<' | e | forceescape, ('<%s>' | safe) % '&', ('{}' | e).format('&')
('<a> b' | safe).split(), ('<' | safe).join('&&'), ('<' | safe)[0] * 2, '<a' | safe | upper | trim, '<' | safe | title
('a' | safe).replace('a', '<'), 'a' | safe | replace('a', '<'), 'a' | e is escaped, 'a' is escaped, 'a' | e is string
'<b>a</b> \n <!-- <i> -->&lt;&#233;&#x8A9E;&nope &amp;amp; <' | striptags, {'a': '"', 'b': none, 'c': 1} | xmlattr
odd | urlencode, 'a b/~' | urlencode, {'a b': '/é'} | urlencode, [(1, 2), 'xy'] | urlencode
'trim' is filter, 'a' is test
[0, 1, 999, 1000, 1250000, 1e30, '2048'] | map('filesizeformat') | list, 2048 | filesizeformat(true), [7] | random
'a' | center(4), 'ab' | center(5), 'a' | center, 'é'.ljust(3, '語'), 'é'.rjust(3), '-7'.zfill(4)
'a\tb\n\t'.expandtabs(4)
'foo bar baz qux' | truncate(9), 'foo bar baz qux' | truncate(9, true), 'foo bar baz' | truncate(9), text | wordcount
'foo bar baz' | truncate(5, end='…', leeway=0), data | pprint, people | pprint, ('a b ' * 30) | pprint
range(5) | batch(2) | list, range(5) | batch(3, 'x') | list, range(7) | slice(3) | list, range(7) | slice(3, 0) | list
people | groupby('age'), people | groupby('pet.kind', default='-') | map(attribute='grouper') | list
['b', 'a', 'A'] | groupby(0), (['a', 'A'] | groupby(0, case_sensitive=true))[0].list
people | sort(attribute='age,name')
'0x1f' | int(base=16), '0b11' | int(base=0), '1_000' | int, '1_0.5' | float, '+-1' | int, 'inf' | int, '_1' | int
'ßﬁǆ' | upper, 'ßa ǆa ﬁ'.title(), 'İ ΟΔΟΣ ΣΑ' | lower, 'Straße'.casefold(), 'aBß1'.swapcase(), 'ßA' | capitalize
'Ab Cd'.istitle(), 'AB'.istitle(), ''.isascii(), 'é'.isascii(), '½'.isnumeric(), '½'.isdecimal(), '\n'.isprintable()
'_é1'.isidentifier(), '1a'.isidentifier(), 'a'.find('', 2), 'a'.count('', 2), 'a'.startswith('', 2), 'ab'.find('', 2)
'abc'.translate(''.maketrans('ab', 'éx', 'c')), 'ab'.translate(''.maketrans({'a': '<>'})), '{z}'.format_map(data)
data.keys(), data.B.values(), data.B.items(), data.keys()[0], data.keys() is sequence, data.keys() == data | list
{'a': 1, 'b': 2}.keys() == {'b': 0, 'a': 0}.keys(), data.fromkeys('ab', 0), numbers.index(1, 2), (numbers | select)[0]
'%c%c|%a|%*d|%.*f|%.3d|%x' % (233, 'x', 'é', -4, 7, 1, 2.25, 5, 255), 'a' % [], '{:c}'.format(233)
'{0.z} {0[a][2]} {1!r:>6} {1!a} {2:{3}.{4}f} {5}'.format(data, 'é', 2.5, 7, 2, none)
'{:é^6.2}|{:05}'.format('abc', 'a')
""".strip().splitlines()

TEMPLATES = [
    "a\n  {% if true %}\n  b\n  {% endif %}\n\nc\n",
    "a  {% if true %}  b  {%- endif -%}  \n c {{- 1 -}} \n d\n\n",
    "  {%+ if true +%}\n  {{ 1 }}\n\t{# note #}\n {#- a -#} x {#+ b +#}\n{% endif %}",
    "a\r\n  {% if true %}\r\nb\rc{{ 'd\r\ne' }}\r\n{% endif %}\r\nf\r\n",
    "  {% raw %}\n{{ x }} {% if %}\n  {% endraw %}\nb {%- raw -%} c {%- endraw -%} d { e } {",
    "{% if 0 %}a{% elif 0 %}b{% elif 1: %}c{% else %}d{% endif %}{{ 1, 2 }}{{ {'a': {'b': 1}}}}{% set é = 1 %}{{ é }}",
    "{% for x in 'a語c' %}{{ [loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first, loop.last] }}"
    "{{ [loop.length, loop.previtem, loop.nextitem, loop.depth, loop.cycle(1, 2), loop['index']] }}{% endfor %}",
    "{% for x in [1, 1, 2] %}{{ loop.changed(x) }}{% endfor %}",
    "{% for x in numbers if x > 1 %}{{ x }}/{{ loop.length }} {% endfor %}{% for x in 1, 2 %}{{ x }}{% endfor %}",
    "{% for x in missing %}a{% else %}b{% endfor %}{% for x in [1] %}a{% else %}b{% endfor %}",
    "{% for x in [1] %}{% break %}{% else %}b{% endfor %}{% for x in [1] %}{% continue %}{% else %}c{% endfor %}",
    "{% for x in range(9) %}{% if x == 1 %}{% continue %}{% elif x == 3 %}{% break %}{% endif %}{{ x }}{% endfor %}",
    "{% for a in [1, 2] %}{% set outer = loop %}{% for b in 'xy' %}{{ outer.index }}{{ loop.index }}{% break %}"
    "{% endfor %}{{ loop.index }}{% endfor %}{{ loop is defined }}{{ a }}",
    "{% for k, v in data.items() %}{{ k }}={{ v }};{% endfor %}{% for a, (b, c) in [(1, 'xy')] %}{{ c }}{% endfor %}",
    "{% set x = 1 %}{% for i in [1, 2] %}{{ x }}{% set x = x + i %}{{ x }}{% endfor %}{{ x }}",
    "{% if true %}{% set x = 1 %}{% endif %}{{ x }}{% set a, b = 1, 2 %}{{ b }}{% set text = text | trim %}{{ text }}",
    "{% set ns = namespace(n=0) %}{% for i in numbers %}{% set ns.n = ns.n + i %}{% endfor %}{{ ns.n }}{{ ns['n'] }}",
    "{% set ns = namespace(t='', l=[]) %}{% for i in numbers %}{% set old = ns.t, ns.l %}"
    "{% set ns.t = ns.t + 'a' + ns.t ~ i %}{% set ns.l = ns.l + [i] + [ns.l] %}{{ old }}{% endfor %}{{ ns.t, ns.l }}",
    "{% set ns = namespace(t='<' ~ 1, l=[1]) %}{% set ns.l = ns.l ~ [2] ~ missing %}"
    "{% set ns.t = ns.t ~ '<' | safe ~ none %}{{ ns.t }}{% set ns.t = ns.t + '&' | safe + '>' %}{{ [ns.t, ns.l] }}",
    "{% set x %} a{% set y = 1 %}{{ y }} {% endset %}[{{ x }}{{ y }}]{% set z | trim | upper %} b {% endset %}{{ z }}",
    "{% filter upper | replace('A', 'x') %}a{{ 'b' }}{% endfilter %}",
    "{% set a = 1 %}{% with a = 2, b = a %}{{ a }}{{ b }}{% endwith %}{{ a }}",
    "{% generation %}\n{% set x = 1 %}a{{ x }}\n{% endgeneration %}\n{{ x }}",
    "{% macro m(a, b=a ~ '!') %}{{ a }},{{ b }};{% endmacro %}{{ m(1) }}{{ m(1, 2) }}{{ m(b=3, a=4) }}{{ m() }}",
    "{% macro m(a) %}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1, 2, 3, x=4) }}{{ m(*[1, 2], **{'y': 1}) }}",
    "{% macro f(n) %}{{ n }}{{ f(n - 1) if n }}{% endmacro %}{{ f(50) | length }}",
    "{% macro m() %}{{ x }}{{ i }}{% set x = 3 %}{% endmacro %}{% set x = 1 %}{% for i in [1] %}"
    "{% set x = 2 %}{{ m() }}{% endfor %}{{ x }}",
    "{% for i in [1, 2] %}{% macro m() %}{{ i }}{% endmacro %}{{ m() }}{% endfor %}",
    "{% macro m(t) %}<{{ t }}>{{ caller(1) }}{% endmacro %}{% set y = 2 %}{% call(x) m('b') %}{{ x + y }}{% endcall %}",
    "{% if false %}{{ 1 | no_such_filter }}{% include 'a' %}{% from 'a' import b %}{% endif %}a",
    "{% for x in [1, [2, [], [0, 3]], 4] if x != 0 recursive %}{{ loop.depth }}{{ loop.index }}"
    "{{ '(' ~ loop(x) ~ ')' if x is iterable else x }}{% else %}empty{% endfor %}",
    "{% for k, v in data.items() recursive %}{{ k }}{{ loop.depth0 }}{{ loop(v | items) if v is mapping }}{% endfor %}",
    "{% set odd = numbers | select('odd') %}{{ odd | first }}{{ odd | list }}{{ odd | list }}",
    "{% set all = numbers | select %}{{ 1 in all }}{{ all | reverse }}",
    "{% set c = cycler(1, 2) %}{{ c.next() }}{{ c.current }}{{ c.next() }}{{ c.next() }}{{ c.reset() }}{{ c.current }}",
    "{% set comma = joiner() %}{% for x in numbers %}{{ comma() }}{{ x }}{% endfor %}",
    "{% set y = 1 %}{% for x in [2] %}{% block a %}{{ x }}{{ y }}{% endblock a %}{% block b scoped %}{{ x }}"
    "{% endblock %}{% endfor %}{% print 1, 'a' %}",
    "{% macro m() %}{{ caller is defined }}{% endmacro %}{% macro n() %}{{ kwargs | list }}{% endmacro %}{{ m() }}"
    "{% call m() %}{% endcall %}{% call n() %}{% endcall %}",
    "{% for g, all in people | groupby('age') %}{{ g }}{{ all | length }}{% endfor %}",
]

FAILING_EXPRESSIONS = (
    r"""
missing.x; missing[0]; missing(); missing + 1; missing < 1; missing | tojson; missing | int; data.nope.x; -missing
'a' + 1; 'a' + null; [1] + (1,); 1 < 'a'; -'a'; 1 / 0; 1 // 0; 1 % 0; 1 in 'a'; 'a' in null
null | length; null | list
numbers[::0]; numbers.append(1); data.update({}); data.pop('z'); text(); text.split(''); text.index('x'); {[1]: 2}
1 | nope; 1 is nope; text | trim(1, 2); text | indent(nope=1); numbers | items | list; ','.join(numbers)
[1, 'a'] | sort
'%s %s' % 1; '%s' % (1, 2); '%d' % 'a'; '{} {}'.format(1); '{'.format()
range(100001); range(1, 2, 0); range(1.5)
raise_exception('no'); 1 +; (1; [1; 1 1; 'a; a.; a[]b; {1}; 1 ? 2; '\x4'; 1 if; f(a=)
numbers | select | length; numbers | select | tojson; data.keys() | tojson; data.keys() + [1]; [] in data; 0x; 0b2
dict(a=1, **{'a': 2}); '{:d}'.format('a'); '{0}{}'.format(1); '{:>3}'.format([]); '%y' % 1; 'a'.center(3, 'ab')
""".strip()
    .replace("\n", "; ")
    .split("; ")
)

FAILING_TEMPLATES = [
    "{{ 1",
    "{{ }}",
    "{# a",
    "{% raw %}a",
    "{% if 1 %}a",
    "{% if 1 %}{% endfor %}",
    "{% endif %}",
    "{% nope %}",
    "{% break %}",
    "{% for x in [1] %}{% macro m() %}{% break %}{% endmacro %}{% endfor %}",
    "{% for x in 1 %}{% endfor %}",
    "{% for a, b in [[1]] %}{% endfor %}",
    "{% set true = 1 %}",
    "{% set data.x = 1 %}",
    "{% include 'other' %}",
    "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}",
    "{% macro m(a) %}{% endmacro %}{{ m(b=1) }}",
    "{% macro m(a) %}{% endmacro %}{{ m(1, a=1) }}",
    "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    "{% macro m(a=1, b) %}{% endmacro %}",
    "{% macro m() %}{% endmacro %}{% call m() %}{% endcall %}",
    "{% for x in [[]] %}{{ loop(x) }}{% endfor %}",
    "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}",
]
