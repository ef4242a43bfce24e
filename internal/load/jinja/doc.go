// Package jinja parses and renders Jinja templates with Python's values, and maps each byte of the output back to
// the templates. It follows Jinja2 3.1 in its sandbox, with the do and loopcontrols extensions, on Python 3.11.
// It reaches no file, process or network.
//
// [Parse] gives an immutable [Template]. An [Env] holds a host's globals, filters, tests and limits, and renders a
// template to a [Str], whose [Str.Origins] are the source map. Every failure is an [Error] with its place and the chain
// of macro calls.
//
// # What is supported
//
//   - The statements if, for (with else, a filter, recursive, break and continue), set, with, do, print, macro, call,
//     filter, autoescape and raw; import and from, if the host sets [Env.Import]. Not extends, block or include.
//   - All of Jinja's operators, filters, tests and globals, its scoping rules and its whitespace control.
//   - None, bools, integers beyond 64 bits, floats, strings by code point, lists, tuples, dicts, sets and ranges, with
//     their methods, slices, % and str.format. Filters such as map and select give generators, as in Jinja: always
//     true, with no length, and empty once read.
//
// # What a host can add
//
//   - Functions, filters and tests: [Func] and [Call.Bind]. [Return] ends the running macro with a value.
//   - Values of its own: [Object], [Callable], [Sequence] and the other interfaces beside [Value].
//   - Keywords that define macros: [Syntax.MacroTags].
//   - Macros of other templates: put those of [Template.Macros] among the variables.
//   - A first pass that survives names it cannot answer yet: [Env.Lenient].
//   - A value in place of text: [Env.Eval] and [ParseLiteral].
//
// # The source map
//
// Template text and string literals keep their places through variables, containers, arguments, set blocks and macro
// results, and through ~, +, join, trim, replace, split, slices, padding, indent, % and str.format. Such bytes are
// verbatim. An escape sequence, or text whose case was changed, points at its source but is not verbatim. Anything
// else, such as a number, points at the expression that printed it. [Origin.Via] leads from a macro's text out to the
// expression in the rendered template.
//
// # Limits
//
// [Limits] bounds a render's steps, memory, strings, ranges and calls, and a render stops when its context ends.
// The time that a host's function takes is the host's to bound. These limits are fixed: a template has at most 16 MiB
// and nests 200 deep, a call names 1,000 arguments, an integer has 65,536 bits, and evaluation, also of nested values,
// goes 10,000 deep. Exceeding any gives an error that is [ErrLimit].
//
// # Known differences from Jinja2
//
//   - Messages are worded differently. An unknown filter or test fails when it is used, not when it is parsed.
//   - There are no bytes (so no str.encode), complex numbers, lone surrogates, \N escapes or attributes that start
//     with an underscore. Numbers have only the methods bit_length and is_integer, and are read only from ASCII digits.
//   - A set keeps the order of arrival. A generator or function prints without an address. sameas is true for equal
//     numbers and strings, and a NaN inside a list is not equal to itself.
//   - Of the letters whose capitals are several letters, only ß and the Latin ligatures are known. isdigit and
//     isnumeric miss some rare characters.
//   - A power with a fractional exponent may differ in its last digit.
//   - The delimiters are fixed, and there are no line statements. An imported template always sees the render's
//     variables. The variable loop cannot itself be looped over.
//   - autoescape is decided as the template runs, not as it is parsed. lipsum has other words. pprint refuses a long
//     value that holds itself, or whose keys cannot be ordered.
//   - Some calls that Python refuses are accepted, such as a keyword for a positional-only parameter.
//   - Jinja2 computes constant expressions early, with other results in a few corners, such as a slice of a number.
//     Here a constant behaves as a variable does.
package jinja
