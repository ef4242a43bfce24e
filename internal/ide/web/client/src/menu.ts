import { button, h } from "./dom";

export interface Command {
  label: string;
  /** The key, as KeyboardEvent.key spells it, after any of Mod+, Alt+ and Shift+. */
  key: string;
  run: () => void;
}

const modifier = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

export const shortcut = (command: Command) => h("kbd", {}, command.key.replace("Mod", modifier));

export function bindKeys(commands: Command[]): void {
  window.addEventListener("keydown", (event) => {
    const held = [(event.ctrlKey || event.metaKey) && "Mod", event.altKey && "Alt", event.shiftKey && "Shift"];
    const pressed = [...held.filter(Boolean), event.key?.toUpperCase()].join("+");
    const command = commands.find(({ key }) => key === pressed);
    if (!command) return;
    event.preventDefault();
    if (!document.querySelector("dialog")) command.run();
  });
}

export function showMenu(x: number, y: number, commands: Command[]): void {
  const menu = h("div", { className: "menu", role: "menu", popover: "manual" });
  const before = document.activeElement;
  const leave = () => before instanceof HTMLElement && before.focus();
  const items = commands.map((command) => {
    const run = () => {
      leave();
      command.run();
    };
    const item = button("row", run, command.label, shortcut(command));
    return Object.assign(item, { role: "menuitem", onpointermove: () => item.focus() });
  });
  // Some browsers give a pressed button no focus, which would close the menu before the click.
  menu.onpointerdown = (event) => event.preventDefault();
  menu.addEventListener("focusout", (event) => menu.contains(event.relatedTarget as Node) || menu.remove());
  menu.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) items.at((items.indexOf(event.target as (typeof items)[0]) + step) % items.length)?.focus();
    if (event.key === "Escape") leave();
  };
  menu.append(...items);
  document.body.append(menu);
  menu.showPopover();
  menu.style.left = `${Math.min(x, window.innerWidth - menu.offsetWidth - 8)}px`;
  menu.style.top = `${Math.min(y, window.innerHeight - menu.offsetHeight - 8)}px`;
  items[0]?.focus();
}
