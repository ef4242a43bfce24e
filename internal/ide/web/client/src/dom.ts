// All text reaches the page through these helpers, as text nodes and never as markup.

export type Child = Node | string | false | undefined;

const present = (children: Child[]) => children.filter((child) => child !== false && child !== undefined);

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML" | "style">> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...present(children));
  return element;
}

export function svg(tag: string, attributes: Record<string, string | number>, ...children: Child[]): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag) as SVGElement;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...present(children));
  return element;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...present(children));
}

export const span = (className: string, ...children: Child[]) => h("span", { className }, ...children);

export const button = (className: string, onclick: () => void, ...children: Child[]) =>
  h("button", { type: "button", className, onclick }, ...children);

export function byId<Element extends HTMLElement>(id: string): Element {
  return document.getElementById(id) as Element;
}

export const count = (n: number, noun: string) => `${n} ${noun}${n === 1 ? "" : "s"}`;

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export function groupByPath<Item extends { path: string }>(items: Item[]): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const group = groups.get(item.path) ?? [];
    groups.set(item.path, group);
    group.push(item);
  }
  return groups;
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Shows a line in the status bar. */
export function say(message: string, tone: "plain" | "good" | "bad" = "plain"): void {
  Object.assign(byId("status"), { textContent: message, title: message, className: tone });
}

/** Starts work that nobody awaits, so that its failure is shown. */
export function start(work: Promise<unknown>): void {
  work.catch((error) => say(messageOf(error), "bad"));
}

/** Gives a function that runs work after a pause in the calls. isLatest turns false at the next call. */
export function debounced(pause: number, work: (isLatest: () => boolean) => Promise<void>): () => void {
  let latest = 0;
  return () => {
    window.clearTimeout(latest);
    const mine = window.setTimeout(() => start(work(() => mine === latest)), pause);
    latest = mine;
  };
}
