// Shows a file's edits as the lines before and after, with the changed words marked.
import type { Edit, FileContent } from "./api";
import { type Child, h, span } from "./dom";

interface Piece {
  text: string;
  changed: boolean;
}

interface Line {
  number: number;
  pieces: Piece[];
}

/** Lines in which both texts start and end together. */
interface Block {
  before: Line[];
  after: Line[];
}

class Side {
  private lines: Line[] = [];
  private number = 1;
  private open?: Line;

  get atLineStart(): boolean {
    return !this.open;
  }

  add(text: string, changed: boolean): void {
    for (const part of splitLines(text)) {
      if (!this.open) {
        this.open = { number: this.number++, pieces: [] };
        this.lines.push(this.open);
      }
      this.open.pieces.push({ text: part.replace(/[\r\n]/g, ""), changed });
      if (/[\r\n]$/.test(part)) this.open = undefined;
    }
  }

  take(): Line[] {
    return this.lines.splice(0);
  }
}

const splitLines = (text: string) => text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];

/** The edits' offsets count code points of the old text, and content is the new one. */
function blocksOf(content: string, edits: Edit[]): Block[] {
  const characters = Array.from(content);
  const [before, after] = [new Side(), new Side()];
  const blocks: Block[] = [];
  const flush = () => blocks.push({ before: before.take(), after: after.take() });
  const add = (old: string, next: string, changed: boolean) => {
    before.add(old, changed);
    after.add(next, changed);
    if (before.atLineStart && after.atLineStart) flush();
  };
  const keep = (from: number, to?: number) => {
    for (const line of splitLines(characters.slice(from, to).join(""))) add(line, line, false);
  };
  let [position, shift] = [0, 0];
  for (const edit of edits) {
    keep(position, edit.start + shift);
    add(edit.old_text, edit.new_text, true);
    shift += Array.from(edit.new_text).length - (edit.end - edit.start);
    position = edit.end + shift;
  }
  keep(position);
  flush();
  return blocks;
}

const textOf = (line: Line) => line.pieces.map((piece) => piece.text).join("");

function drawLine(line: Line, kind: "same" | "removed" | "added"): HTMLElement {
  const pieces = line.pieces.map(({ text, changed }) => (changed && text ? h("mark", {}, text) : text));
  const sign = { same: " ", removed: "−", added: "+" }[kind];
  return h("div", { className: kind }, span("line", `${line.number}`), span("sign", sign), h("code", {}, ...pieces));
}

function drawChange({ before, after }: Block): HTMLElement[] {
  const [old, next] = [before[0], after[0]];
  // An insertion that starts with a line break leaves its first line as it was.
  const kept = old && next && textOf(old) === textOf(next) ? 1 : 0;
  return [
    ...after.slice(0, kept).map((line) => drawLine(line, "same")),
    ...before.slice(kept).map((line) => drawLine(line, "removed")),
    ...after.slice(kept).map((line) => drawLine(line, "added")),
  ];
}

export function drawDiff(file: FileContent, edits: Edit[]): HTMLElement {
  const blocks = blocksOf(file.content, edits);
  const changed = blocks.map(({ before, after }) =>
    [...before, ...after].some((line) => line.pieces.some((piece) => piece.changed)),
  );
  const rows = blocks.flatMap((block, i): Child[] => {
    if (changed[i]) return drawChange(block);
    if (changed[i - 1] || changed[i + 1]) return block.after.map((line) => drawLine(line, "same"));
    return changed[i - 2] && changed.includes(true, i) ? [h("hr")] : [];
  });
  return h("section", { className: "diff" }, h("h3", {}, file.path), ...rows);
}
