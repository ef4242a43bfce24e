// Draws a column's lineage: one box a column, sources on the left and readers on the right.
import type { Lineage, LineageEdge, LineageNode, Place } from "./api";
import { byId, count, fill, h, span, svg } from "./dom";

const box = { width: 190, height: 44, gapX: 56, gapY: 12, margin: 16, characters: 23 };

interface Point {
  x: number;
  y: number;
}

/** Puts each node one layer after the last that it reads. */
function layersOf({ nodes, edges }: Lineage): string[][] {
  const depths = new Map<string, number>();
  const depthOf = (id: string): number => {
    const known = depths.get(id);
    if (known !== undefined) return known;
    depths.set(id, 0);
    const depth = Math.max(0, ...edges.filter(({ to }) => to === id).map(({ from }) => depthOf(from) + 1));
    depths.set(id, depth);
    return depth;
  };
  const layers: string[][] = [];
  for (const { id } of nodes) layers[depthOf(id)] = [...(layers[depthOf(id)] ?? []), id];
  return layers;
}

/** Stacks each layer in the order of what its nodes read, which keeps crossings few. */
function layOut(lineage: Lineage): { points: Map<string, Point>; width: number; height: number } {
  const layers = layersOf(lineage);
  const tallest = Math.max(...layers.map((layer) => layer.length));
  const points = new Map<string, Point>();
  const pull = (id: string) => {
    const heights = lineage.edges.filter(({ to }) => to === id).map(({ from }) => points.get(from)?.y ?? 0);
    return heights.reduce((sum, y) => sum + y, 0) / (heights.length || 1);
  };
  layers.forEach((layer, column) => {
    layer
      .toSorted((a, b) => pull(a) - pull(b))
      .forEach((id, row) => {
        const y = (row + (tallest - layer.length) / 2) * (box.height + box.gapY);
        points.set(id, { x: box.margin + column * (box.width + box.gapX), y: box.margin + y });
      });
  });
  return {
    points,
    width: 2 * box.margin + layers.length * (box.width + box.gapX) - box.gapX,
    height: 2 * box.margin + tallest * (box.height + box.gapY) - box.gapY,
  };
}

function shorten(text: string): string {
  const characters = Array.from(text);
  return characters.length > box.characters ? `${characters.slice(0, box.characters - 1).join("")}…` : text;
}

function drawEdge(from: Point, to: Point, kind: string): SVGElement {
  const [x1, y1, x2, y2] = [from.x + box.width, from.y + box.height / 2, to.x, to.y + box.height / 2];
  // An edge that skips a layer bends away, so that it does not seem to pass through a box.
  const bend = x2 - x1 > box.gapX && y1 === y2 ? box.height : 0;
  const curve = `M${x1} ${y1}C${x1 + box.gapX / 2} ${y1 + bend} ${x2 - box.gapX / 2} ${y2 + bend} ${x2 - 4} ${y2}`;
  return svg("g", { class: `edge ${kind}` }, svg("path", { d: curve }), svg("circle", { cx: x2 - 3, cy: y2, r: 3 }));
}

function usedIn(node: LineageNode, edges: LineageEdge[]): string {
  const clauses = new Set(edges.filter(({ to }) => to === node.id).flatMap((edge) => edge.clauses ?? []));
  return clauses.size ? `in ${[...clauses].join(", ")}` : "any column";
}

function drawNode(node: LineageNode, lineage: Lineage, at: Point, go: (place: Place) => void): SVGElement {
  const group = svg(
    "g",
    { class: node.id === lineage.subject ? "node chosen" : "node", transform: `translate(${at.x} ${at.y})` },
    svg("title", {}, `${node.id} (${node.kind})`, node.expression && `\n${node.expression}`),
    svg("rect", { width: box.width, height: box.height, rx: 7 }),
    svg("circle", { class: `dot ${node.kind}`, cx: 14, cy: 14, r: 3.5 }),
    svg("text", { class: "model", x: 24, y: 18 }, shorten(node.model)),
    svg(
      "text",
      { class: node.column ? "column" : "model", x: 10, y: 35 },
      shorten(node.column ?? usedIn(node, lineage.edges)),
    ),
  );
  const { path, line = 0 } = node;
  if (path && node.kind !== "seed") {
    const open = () => go({ path, line, col: 1 });
    Object.assign(group, { role: "link", tabIndex: 0, onclick: open });
    group.onkeyup = (event) => event.key === "Enter" && open();
  }
  return group;
}

export function drawLineage(lineage: Lineage, go: (place: Place) => void): void {
  const { points, width, height } = layOut(lineage);
  const at = (id: string) => points.get(id) as Point;
  const picture = svg(
    "svg",
    { width, height },
    ...lineage.edges.map(({ from, to, kind }) => drawEdge(at(from), at(to), kind)),
    ...lineage.nodes.map((node) => drawNode(node, lineage, at(node.id), go)),
  );
  const omitted = lineage.omitted ? ` ${count(lineage.omitted, "farther column")} not drawn.` : "";
  const legend = span(
    "muted",
    `A solid line copies the value, a dashed one computes from it, and a dotted one filters by it.${omitted}`,
  );
  fill(byId("lineage"), h("p", { className: "summary" }, legend), picture);
  picture.querySelector(".chosen")?.scrollIntoView({ block: "nearest", inline: "center" });
}
