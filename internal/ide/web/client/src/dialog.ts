import { button, type Child, h } from "./dom";

/** Shows a modal dialog, and resolves to the value that closed it: "" for Cancel or Escape. */
export function modal(title: string, className: string, content: (close: (value: string) => void) => Child[]) {
  const dialog = h("dialog", { className, ariaLabel: title }, h("h2", {}, title));
  dialog.append(h("div", { className: "content" }, ...content((value) => dialog.close(value))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise<string>((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

export const actions = (...children: Child[]) => h("div", { className: "actions" }, ...children);

/** Offers choices beside Cancel, which has the focus, and resolves to the label of the one taken. */
export function choose(title: string, body: Child, ...choices: string[]): Promise<string> {
  return modal(title, "", (close) => [
    h("div", { className: "body" }, body),
    actions(
      h("button", { type: "button", autofocus: true, onclick: () => close("") }, "Cancel"),
      ...choices.map((label, i) => button(i === choices.length - 1 ? "primary" : "", () => close(label), label)),
    ),
  ]);
}

interface Question {
  title: string;
  label: string;
  action: string;
  value?: string;
  secret?: boolean;
}

/** Asks for one line of text. */
export async function ask({ title, label, action, value = "", secret }: Question): Promise<string | undefined> {
  const input = h("input", { value, type: secret ? "password" : "text", required: true, spellcheck: false });
  const answered = modal(title, "", (close) => {
    const onsubmit = (event: Event) => {
      event.preventDefault();
      close("yes");
    };
    const cancel = button("", () => close(""), "Cancel");
    const submit = h("button", { className: "primary" }, action);
    return [h("form", { onsubmit }, h("label", { className: "field" }, label, input), actions(cancel, submit))];
  });
  input.setSelectionRange(value.length, value.length);
  return (await answered) ? input.value.trim() : undefined;
}
