// The panel under the editor: problems, references and lineage.
import type { Blocker, Diagnostic, Place, References, Site } from "./api";
import { button, byId, type Child, count, fill, groupByPath, h, span } from "./dom";

const titles = { problems: "Problems", references: "References", lineage: "Lineage" };
type Tab = keyof typeof titles;

const maxRows = 2000;

export class Panel {
  private shown: Tab = "problems";
  private readonly counts: Partial<Record<Tab, number>> = {};

  constructor(private readonly go: (place: Place) => void) {
    this.forget();
    this.show("problems");
    const splitter = byId("splitter");
    splitter.onpointerdown = (event) => splitter.setPointerCapture(event.pointerId);
    splitter.onpointermove = (event) => {
      if (!splitter.hasPointerCapture(event.pointerId)) return;
      byId("panel").style.height = `${byId("panel").getBoundingClientRect().bottom - event.clientY}px`;
    };
  }

  show(tab: Tab): void {
    this.shown = tab;
    const tabs = (Object.keys(titles) as Tab[]).map((name) => {
      byId(name).hidden = name !== tab;
      const total = this.counts[name];
      const element = button("", () => this.show(name), titles[name], Boolean(total) && span("badge", `${total}`));
      return Object.assign(element, { role: "tab", ariaSelected: String(name === tab) });
    });
    fill(byId("panel-tabs"), ...tabs);
  }

  /** Empties the tabs that are about one column. */
  forget(): void {
    fill(byId("references"), empty("Right-click a column and choose Find column references."));
    fill(byId("lineage"), empty("Right-click a column and choose Show column lineage."));
    this.counts.references = 0;
  }

  problems(diagnostics: Diagnostic[]): void {
    const row = (d: Diagnostic) =>
      this.row(
        d,
        span(`badge ${d.severity}`, d.code),
        span("prose", `${d.message}.`, d.hint && span("muted", ` ${d.hint}`)),
      );
    fill(byId("problems"), ...byFile(diagnostics, row), !diagnostics.length && empty("The project compiles."));
    this.counts.problems = diagnostics.length;
    this.show(this.shown);
  }

  references(found: References): void {
    const row = (site: Site) =>
      this.row(
        { ...site, width: Array.from(site.text).length },
        span(`badge ${site.kind}`, site.kind),
        span("clause", site.clause),
        excerpt(site),
      );
    const blocker = (b: Blocker) =>
      this.row(b, span("badge warning", b.reason), span("prose", `${b.message}.`, span("muted", ` ${b.path}`)));
    const summary = ` ${count(found.sites.length, "place")} in ${count(groupByPath(found.sites).size, "file")}`;
    fill(
      byId("references"),
      h("p", { className: "summary" }, h("code", {}, `${found.model}.${found.column}`), span("muted", summary)),
      ...byFile(found.sites, row),
      found.blocked.length > 0 && h("h3", {}, "Places that a rename cannot see through"),
      ...found.blocked.slice(0, maxRows).map(blocker),
    );
    this.counts.references = found.sites.length;
    this.show("references");
  }

  private row(place: Place, ...cells: Child[]): HTMLElement {
    const row = button("row", () => this.go(place), span("line", place.line ? `${place.line}` : ""), ...cells);
    row.dataset.place = `${place.path}:${place.line}`;
    return row;
  }
}

const empty = (text: string) => h("p", { className: "empty" }, text);

function byFile<Item extends Place>(items: Item[], row: (item: Item) => HTMLElement): Child[] {
  const groups = [...groupByPath(items.slice(0, maxRows))];
  return [
    ...groups.map(([path, own]) => h("div", {}, h("h3", {}, path || "Project"), ...own.map(row))),
    items.length > maxRows && empty(`${items.length - maxRows} more are not shown.`),
  ];
}

function excerpt(site: Site): HTMLElement {
  const line = Array.from(site.line_text);
  const start = site.col - site.line_text_col;
  const after = line.slice(start + Array.from(site.text).length).join("");
  return h("code", {}, line.slice(0, start).join("").trimStart(), h("mark", {}, site.text), after);
}
