// The file tree, and the list of matches that takes its place while the filter has text.
import type { Diagnostic, ProjectFile } from "./api";
import { baseName, button, byId, fill, h, span } from "./dom";

/** A project with more files starts with its folders closed, and a search shows no more. */
const manyFiles = 200;

export class Tree {
  private readonly filter = byId<HTMLInputElement>("filter");
  private readonly toggled = new Map<string, boolean>();
  private files: ProjectFile[] = [];
  private failing = new Set<string>();
  private active = "";

  constructor(private readonly open: (path: string) => void) {
    this.filter.oninput = () => this.render();
    this.filter.onkeydown = (event) => {
      const first = byId("tree").querySelector("button");
      if (event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      if (event.key === "Enter" && this.filter.value) first?.click();
      else first?.focus();
    };
  }

  search(): void {
    this.filter.focus();
    this.filter.select();
  }

  show(files: ProjectFile[], active = ""): void {
    if (files === this.files && active === this.active) return;
    if (active !== this.active) {
      for (const { index } of active.matchAll(/\//g)) this.toggled.set(active.slice(0, index + 1), true);
    }
    this.files = files;
    this.active = active;
    this.render();
  }

  mark(diagnostics: Diagnostic[]): void {
    const failing = new Set(diagnostics.filter((d) => d.severity === "error").map((d) => d.path));
    if ([...failing].join() === [...this.failing].join()) return;
    this.failing = failing;
    this.render();
  }

  private render(): void {
    const words = this.filter.value.toLowerCase().match(/\S+/g);
    if (!words) {
      fill(byId("tree"), ...this.folder("", this.files));
      return;
    }
    const matches = this.files.filter(({ path }) => words.every((word) => path.toLowerCase().includes(word)));
    matches.sort((a, b) => baseName(a.path).length - baseName(b.path).length);
    const rows = matches.slice(0, manyFiles).map((file) => this.row(file, file.path));
    fill(byId("tree"), ...rows, !rows.length && h("p", { className: "empty" }, "No file matches."));
  }

  private folder(prefix: string, files: ProjectFile[]): HTMLElement[] {
    const folders = new Map<string, ProjectFile[]>();
    const rows: HTMLElement[] = [];
    for (const file of files) {
      const name = file.path.slice(prefix.length).match(/^[^/]*\//)?.[0];
      if (!name) rows.push(this.row(file, baseName(file.path)));
      else if (!folders.get(name)?.push(file)) folders.set(name, [file]);
    }
    const branches = [...folders].map(([name, inside]) => {
      const open = this.toggled.get(prefix + name) ?? this.files.length <= manyFiles;
      const content = h("div");
      const details = h("details", { open }, h("summary", {}, name.slice(0, -1)), content);
      const load = () => {
        if (details.open && !content.hasChildNodes()) fill(content, ...this.folder(prefix + name, inside));
      };
      details.ontoggle = () => {
        this.toggled.set(prefix + name, details.open);
        load();
      };
      load();
      return details;
    });
    return [...branches, ...rows];
  }

  private row(file: ProjectFile, label: string): HTMLElement {
    const open = () => {
      this.filter.value = "";
      this.render();
      this.open(file.path);
    };
    const kind = file.materialized;
    const dot = h("span", { className: `dot ${kind ?? ""}`, ariaHidden: "true" });
    const row = button(this.failing.has(file.path) ? "row failing" : "row", open, dot, span("name", label));
    row.title = kind ? `${file.model} (${kind})` : file.path;
    row.ariaCurrent = String(file.path === this.active);
    return row;
  }
}
