// Joins the page's parts and defines its commands.
import { api, type Column, type Place } from "./api";
import { ask, choose } from "./dialog";
import { baseName, button, byId, count, debounced, fill, h, say, start } from "./dom";
import { drawLineage } from "./lineage";
import { bindKeys, type Command, shortcut, showMenu } from "./menu";
import { Panel } from "./panel";
import { renameDialog } from "./rename";
import { Tree } from "./tree";
import { Workspace } from "./workspace";

class Page {
  private readonly open = (path: string) => start(this.workspace.open(path));
  private readonly tree = new Tree(this.open);
  private readonly go = (place: Place) => place.path && start(this.workspace.open(place.path, place));
  private readonly panel = new Panel(this.go);

  private readonly columnCommands: Command[] = [
    { label: "Find column references", key: "Shift+F12", run: () => start(this.findReferences()) },
    { label: "Rename column", key: "F2", run: () => start(this.rename()) },
    { label: "Show column lineage", key: "Shift+F2", run: () => start(this.showLineage()) },
  ];

  constructor(private readonly workspace: Workspace) {
    const save = () => workspace.active?.dirty && start(workspace.save([workspace.active]));
    const commands: Command[] = [
      { label: "Go to file", key: "Mod+P", run: () => this.tree.search() },
      { label: "Save", key: "Mod+S", run: save },
      ...this.columnCommands,
    ];
    bindKeys(commands);
    const keys = commands.flatMap((command) => [h("dt", {}, command.label), h("dd", {}, shortcut(command))]);
    fill(byId("welcome"), h("h1", {}, "Open a model to begin"), h("dl", {}, ...keys));

    byId("save").onclick = save;
    byId("new-file").onclick = () => start(this.createFile());
    workspace.view.contentDOM.oncontextmenu = (event) => this.showContextMenu(event);
    workspace.onView = () => this.draw();
    workspace.onText = debounced(300, (isLatest) => this.check(isLatest));
    window.onfocus = () => start(workspace.refresh());
    window.onbeforeunload = (event) => void (workspace.dirty.length && event.preventDefault());

    const linked = new URLSearchParams(location.hash.slice(1)).get("file");
    if (linked) this.open(linked);
    this.draw();
    workspace.onText();
  }

  private draw(): void {
    const { project, active, buffers, cursor } = this.workspace;
    const tabs = [...buffers.values()].map((buffer) => {
      const name = button("", () => this.open(buffer.path), baseName(buffer.path));
      Object.assign(name, { role: "tab", title: buffer.path, ariaSelected: String(buffer === active) });
      const close = button("close", () => start(this.workspace.close(buffer)));
      close.ariaLabel = `Close ${buffer.path}`;
      return h("div", { className: buffer.dirty ? "tab dirty" : "tab" }, name, close);
    });
    fill(byId("tabs"), ...tabs);
    byId("tabs").querySelector("[aria-selected=true]")?.parentElement?.scrollIntoView({ inline: "nearest" });
    fill(byId("project"), project.name);
    fill(byId("target"), project.target);
    const readOnly = active?.state.readOnly && " · read-only";
    fill(byId("place"), cursor && `${cursor.path}:${cursor.line}:${cursor.col}`, readOnly);
    byId<HTMLButtonElement>("save").disabled = !active?.dirty;
    byId("new-file").hidden = !project.can_write;
    this.tree.show(project.files, active?.path);
    document.title = [active && baseName(active.path), project.name, "moult"].filter(Boolean).join(" · ");
    const link = active ? `#${new URLSearchParams({ file: active.path })}` : "";
    if (link !== location.hash) history.replaceState(null, "", link || location.pathname);
  }

  private async check(isLatest: () => boolean): Promise<void> {
    const unsaved = this.workspace.dirty.map(({ path, content }) => ({ path, content }));
    const { diagnostics } = await api.check(unsaved, [...this.workspace.buffers.keys()]);
    if (!isLatest()) return;
    this.workspace.underline(diagnostics);
    this.panel.problems(diagnostics);
    this.tree.mark(diagnostics);
  }

  private showContextMenu(event: MouseEvent): void {
    // With Shift the browser's own menu opens, for copy and paste.
    if (event.shiftKey && event.button === 2) return;
    event.preventDefault();
    const { view } = this.workspace;
    const anchor = event.button === 2 || event.ctrlKey ? view.posAtCoords(event) : null;
    if (anchor !== null) view.dispatch({ selection: { anchor } });
    showMenu(event.clientX, event.clientY, this.columnCommands);
  }

  private async createFile(): Promise<void> {
    const { active, project } = this.workspace;
    const value = active?.path.replace(/[^/]*$/, "") ?? `${project.model_paths[0]}/`;
    const path = await ask({ title: "New file", label: "Path", action: "Create", value });
    if (path) await this.workspace.create(/\.(sql|ya?ml)$/i.test(path) ? path : `${path}.sql`);
  }

  /** The server reads the files on disk, so unsaved edits are saved first. */
  private async columnsAtCursor(): Promise<Column[]> {
    const { dirty, cursor } = this.workspace;
    if (!cursor) return [];
    if (dirty.length) {
      const text = `Columns are traced in the saved files. Unsaved: ${dirty.map(({ path }) => path).join(", ")}`;
      if (!(await choose("Save first?", text, "Save")) || !(await this.workspace.save(dirty))) return [];
    }
    const { columns } = await api.columnsAt(cursor);
    say(columns.length ? "" : "There is no column of a model at the cursor.", "bad");
    return columns;
  }

  private async findReferences(): Promise<void> {
    const [origin] = await this.columnsAtCursor();
    if (!origin) return;
    this.panel.references(await api.references(origin));
    this.workspace.revealCursor();
  }

  private async showLineage(): Promise<void> {
    const nearest = (await this.columnsAtCursor()).at(-1);
    if (!nearest) return;
    const lineage = await api.lineage(nearest);
    this.panel.show("lineage");
    drawLineage(lineage, this.go);
    this.workspace.revealCursor();
  }

  private async rename(): Promise<void> {
    const columns = await this.columnsAtCursor();
    const renamed = columns.length > 0 && (await renameDialog(columns, this.workspace.project.can_write));
    if (!renamed) return;
    const { request, plan } = renamed;
    await this.workspace.refresh();
    this.panel.forget();
    const now = await api.references({ model: request.model, column: request.new_name });
    // What a forced rename left alone still has the old name, so only the plan knows of it.
    this.panel.references({ ...now, blocked: plan.blocked });
    say(`Renamed ${request.column} to ${request.new_name} in ${count(plan.files.length, "file")}`, "good");
  }
}

function setUpTheme(): void {
  const { style } = document.documentElement;
  style.colorScheme = localStorage.getItem("moult-theme") ?? "";
  byId("theme").onclick = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (style.colorScheme || system) === "dark" ? "light" : "dark";
    style.colorScheme = next === system ? "" : next;
    localStorage.setItem("moult-theme", style.colorScheme);
  };
}

setUpTheme();
start(api.project().then((project) => new Page(new Workspace(project))));
