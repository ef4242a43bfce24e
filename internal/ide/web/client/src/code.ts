// CodeMirror's set-up, and the conversion between its offsets and the server's places.
import { autocompletion, type CompletionSource, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { MSSQL, PostgreSQL, SQLDialect, StandardSQL, sql } from "@codemirror/lang-sql";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintGutter } from "@codemirror/lint";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, type Text } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Place } from "./api";

const highlighting = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--keyword)" },
  { tag: [tags.string, tags.attributeValue], color: "var(--string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--number)" },
  { tag: [tags.typeName, tags.standard(tags.name), tags.propertyName], color: "var(--type)" },
  { tag: tags.special(tags.string), color: "var(--text)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", color: "var(--text)", backgroundColor: "var(--page)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "13.5px/1.65 var(--mono)", fontVariantLigatures: "none" },
  ".cm-content": { padding: "10px 0" },
  ".cm-cursor": { borderLeft: "2px solid var(--accent)" },
  ".cm-gutters": { color: "var(--muted)", backgroundColor: "var(--page)", border: "none" },
  ".cm-activeLine, .cm-activeLineGutter": { backgroundColor: "var(--hover)" },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: "var(--selection)",
  },
  ".cm-selectionMatch, &.cm-focused .cm-matchingBracket": { backgroundColor: "var(--match)" },
  ".cm-tooltip, .cm-panels": { color: "var(--text)", background: "var(--side)", borderColor: "var(--line)" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { color: "var(--text)", background: "var(--selection)" },
  ".cm-button, .cm-textfield": { background: "var(--page)", borderColor: "var(--line)" },
  ".cm-diagnostic": { maxWidth: "60ch" },
});

// The library's own lists hold hundreds of words, such as name and label, that are usually columns.
const keywords = `all and anti as asc asof between by case cast cross desc distinct else end except exclude exists false
  filter following for from full group having ilike in inner intersect interval is join lateral left like limit model
  natural not null nulls offset on or order outer over partition pivot preceding qualify recursive replace right rows
  select semi then top true unbounded union unpivot using values when where window with`.replace(/\s+/g, " ");

const dialects: Record<string, SQLDialect["spec"]> = {
  duckdb: PostgreSQL.spec,
  postgres: PostgreSQL.spec,
  tsql: MSSQL.spec,
  bigquery: { identifierQuotes: "`", doubleQuotedStrings: true, backslashEscapes: true, hashComments: true },
  databricks: { identifierQuotes: "`", doubleQuotedStrings: true, backslashEscapes: true },
};

export function extensions(path: string, dialect: string, complete: CompletionSource): Extension[] {
  const spec = {
    ...(dialects[dialect] ?? StandardSQL.spec),
    keywords,
    types: "",
    builtin: "ref __ref __source __seed",
  };
  return [
    /\.sql$/i.test(path) ? sql({ dialect: SQLDialect.define(spec), upperCaseKeywords: true }) : yaml(),
    EditorState.languageData.of(() => [{ autocomplete: complete }]),
    EditorState.allowMultipleSelections.of(true),
    EditorView.contentAttributes.of({ "aria-label": path }),
    keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, indentWithTab]),
    [lineNumbers(), lintGutter(), highlightActiveLineGutter(), highlightActiveLine(), highlightSpecialChars()],
    [history(), drawSelection(), bracketMatching(), closeBrackets(), autocompletion({ icons: false })],
    [search({ top: true }), highlightSelectionMatches(), syntaxHighlighting(highlighting), theme],
  ];
}

/** Turns a place, which counts code points, into a range of UTF-16 offsets. */
export function rangeOf(doc: Text, place: Place): { from: number; to: number } {
  const line = doc.line(Math.min(Math.max(place.line, 1), doc.lines));
  const characters = Array.from(line.text);
  const offset = (points: number) => line.from + characters.slice(0, Math.max(points, 0)).join("").length;
  return { from: offset(place.col - 1), to: offset(place.col - 1 + (place.width ?? 0)) };
}

export function placeOf(path: string, doc: Text, offset: number): Place {
  const line = doc.lineAt(offset);
  return { path, line: line.number, col: Array.from(line.text.slice(0, offset - line.from)).length + 1 };
}
