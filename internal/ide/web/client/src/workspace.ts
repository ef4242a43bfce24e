// The open files: their text, whether it is saved, and which one the editor shows.
import { type CompletionSource, completeFromList } from "@codemirror/autocomplete";
import { setDiagnostics } from "@codemirror/lint";
import { EditorState, type Text, type TransactionSpec } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { ApiError, api, type Diagnostic, type FileContent, type Place, type Project } from "./api";
import { extensions, placeOf, rangeOf } from "./code";
import { choose } from "./dialog";
import { baseName, byId, count, say } from "./dom";

const byteOrderMark = "\ufeff";

export class Buffer {
  state: EditorState;
  saved: Text;
  hash = "";
  scroll?: ReturnType<EditorView["scrollSnapshot"]>;
  /** CodeMirror holds neither of these, and a save puts them back. */
  private mark = "";
  private newline = "\n";

  constructor(
    readonly path: string,
    state: EditorState,
  ) {
    this.state = state;
    this.saved = state.doc;
  }

  get dirty(): boolean {
    return this.hash === "" || !this.state.doc.eq(this.saved);
  }

  get content(): string {
    return this.mark + this.state.doc.sliceString(0, undefined, this.newline);
  }

  /** Takes a file as the saved text. */
  adopt(file: FileContent): Text {
    this.mark = file.content.startsWith(byteOrderMark) ? byteOrderMark : "";
    this.newline = file.content.match(/\r\n?|\n/)?.[0] ?? "\n";
    this.hash = file.file_hash;
    this.saved = this.state.toText(file.content.slice(this.mark.length));
    return this.saved;
  }
}

export class Workspace {
  readonly view = new EditorView({ parent: byId("editor") });
  readonly buffers = new Map<string, Buffer>();
  active?: Buffer;
  /** Called when the open files, the shown one or the cursor change. */
  onView = () => {};
  /** Called when any text changes, here or on disk. */
  onText = () => {};

  constructor(public project: Project) {}

  get dirty(): Buffer[] {
    return [...this.buffers.values()].filter((buffer) => buffer.dirty);
  }

  get cursor(): Place | undefined {
    return this.active && placeOf(this.active.path, this.active.state.doc, this.active.state.selection.main.from);
  }

  async open(path: string, place?: Place): Promise<void> {
    if (!this.buffers.has(path)) {
      const file = await api.file(path);
      if (!this.buffers.has(path)) this.add(file, file.read_only);
    }
    this.show(this.buffers.get(path));
    if (place?.line) {
      const { from, to } = rangeOf(this.view.state.doc, place);
      const effects = EditorView.scrollIntoView(from, { y: "center" });
      this.view.dispatch({ selection: { anchor: from, head: to }, effects });
    }
  }

  /** Scrolls to the cursor, which the panel may have grown over. */
  revealCursor(): void {
    this.view.dispatch({ scrollIntoView: true });
  }

  async create(path: string): Promise<void> {
    await api.save([{ path, content: "", expected_hash: "" }]);
    await this.refresh();
    await this.open(path);
  }

  async close(buffer: Buffer): Promise<void> {
    if (buffer.dirty) {
      const choice = await choose(`Save ${baseName(buffer.path)}?`, "It has unsaved edits.", "Discard", "Save");
      if (!choice || (choice === "Save" && !(await this.save([buffer])))) return;
    }
    this.buffers.delete(buffer.path);
    this.show(buffer === this.active ? [...this.buffers.values()].at(-1) : this.active);
    this.onText();
  }

  /** Saves files as one unit, and reports whether it did. */
  async save(buffers: Buffer[]): Promise<boolean> {
    const sent = buffers.map((buffer) => ({ buffer, doc: buffer.state.doc }));
    try {
      const written = await api.save(
        buffers.map(({ path, content, hash }) => ({ path, content, expected_hash: hash })),
      );
      for (const { buffer, doc } of sent) {
        buffer.saved = doc;
        buffer.hash = written.files.find((file) => file.path === buffer.path)?.file_hash ?? "";
      }
    } catch (error) {
      if (error instanceof ApiError && error.status === 409) return this.settleConflicts(buffers);
      throw error;
    }
    say(`Saved ${buffers.length === 1 ? buffers[0]?.path : count(buffers.length, "file")}`, "good");
    await this.refresh();
    return true;
  }

  /** Reads the project and the open files again. Unsaved edits stay. */
  async refresh(): Promise<void> {
    this.project = await api.project();
    const reloads = [...this.buffers.values()].map(async (buffer) => {
      const { hash } = buffer;
      const file = await onDisk(buffer.path);
      if (buffer.dirty || buffer.hash !== hash || file.file_hash === hash) return;
      if (file.file_hash) this.replace(buffer, file);
      else buffer.hash = "";
    });
    await Promise.all(reloads);
    this.onView();
    this.onText();
  }

  underline(diagnostics: Diagnostic[]): void {
    for (const buffer of this.buffers.values()) {
      const own = diagnostics.filter(({ path }) => path === buffer.path);
      const marks = own.map((d) => ({
        ...rangeOf(buffer.state.doc, { ...d, width: d.width ?? 1 }),
        severity: d.severity === "notice" ? ("info" as const) : d.severity,
        message: [d.message, d.hint].join("\n").trim(),
        source: d.code,
      }));
      this.dispatch(buffer, setDiagnostics(buffer.state, marks));
    }
  }

  private async settleConflicts(buffers: Buffer[]): Promise<boolean> {
    for (const buffer of buffers) {
      const file = await onDisk(buffer.path);
      if (file.file_hash === buffer.hash) continue;
      const text = `${buffer.path} changed on disk after you opened it, so nothing was saved.`;
      const choice = await choose("The file has changed", text, "Take the file on disk", "Overwrite it");
      if (choice === "Overwrite it") {
        buffer.hash = file.file_hash;
        return this.save(buffers);
      }
      if (choice) this.replace(buffer, file);
      break;
    }
    return false;
  }

  private add(file: FileContent, readOnly: boolean): void {
    const buffer = new Buffer(file.path, EditorState.create());
    const listener = EditorView.updateListener.of((update) => {
      buffer.state = update.state;
      if (update.docChanged || update.selectionSet) this.onView();
      if (update.docChanged) this.onText();
    });
    buffer.state = EditorState.create({
      doc: buffer.adopt(file),
      extensions: [
        extensions(file.path, this.project.dialect, completions(buffer)),
        EditorState.readOnly.of(readOnly || !this.project.can_write),
        listener,
      ],
    });
    this.buffers.set(file.path, buffer);
    this.onText();
  }

  private show(buffer?: Buffer): void {
    if (this.active) this.active.scroll = this.view.scrollSnapshot();
    byId("editor").hidden = !buffer;
    byId("welcome").hidden = Boolean(buffer);
    if (buffer && buffer !== this.active) {
      this.view.setState(buffer.state);
      if (buffer.scroll) this.view.dispatch({ effects: buffer.scroll });
    }
    this.active = buffer;
    this.view.focus();
    this.onView();
  }

  private replace(buffer: Buffer, file: FileContent): void {
    const place = placeOf(buffer.path, buffer.state.doc, buffer.state.selection.main.from);
    const text = buffer.adopt(file);
    const changes = { from: 0, to: buffer.state.doc.length, insert: text };
    this.dispatch(buffer, { changes, selection: { anchor: rangeOf(text, place).from } });
  }

  private dispatch(buffer: Buffer, change: TransactionSpec): void {
    if (buffer === this.active) this.view.dispatch(change);
    else buffer.state = buffer.state.update(change).state;
  }
}

/** Reads a file; one that is gone has no content and no hash. */
async function onDisk(path: string): Promise<FileContent> {
  return api.file(path).catch((error) => {
    if (error instanceof ApiError && error.status === 404) return { path, content: "", file_hash: "" };
    throw error;
  });
}

/** Offers model names and the columns of what the saved file reads. */
function completions(buffer: Buffer): CompletionSource {
  let known: { hash: string; source: Promise<CompletionSource> } | undefined;
  return async (context) => {
    if (known?.hash !== buffer.hash) {
      const answer = api.completions(buffer.path).catch(() => ({ completions: [] }));
      known = { hash: buffer.hash, source: answer.then(({ completions }) => completeFromList(completions)) };
    }
    return (await known.source)(context);
  };
}
