// The F2 dialog: a new name, a preview of every edit, and the blockers before anything is written.
import { ApiError, api, type Blocker, type Column, type Plan, type RenameRequest } from "./api";
import { actions, choose, modal } from "./dialog";
import { drawDiff } from "./diff";
import { button, type Child, count, debounced, fill, groupByPath, h, messageOf, span, start } from "./dom";

const maxPreviewedFiles = 100;

export interface Renamed {
  request: RenameRequest;
  plan: Plan;
}

const note = (tone: string, ...children: Child[]) => h("p", { className: `note ${tone}` }, ...children);

function blockerList(blocked: Blocker[]): HTMLElement {
  const item = (b: Blocker) =>
    h(
      "li",
      {},
      span(b.forceable ? "badge warning" : "badge error", b.reason),
      h("code", {}, `${b.path}:${b.line}`),
      h("div", {}, b.message),
    );
  return h("ul", { className: "blockers" }, ...blocked.map(item));
}

function drawPlan(plan: Plan): Child[] {
  const refusals = plan.blocked.filter((blocker) => !blocker.forceable);
  if (refusals.length) return [blockerList(refusals)];
  const edits = groupByPath(plan.edits);
  const unshown = plan.files.length - maxPreviewedFiles;
  const reasons = [...new Set(plan.blocked.map((blocker) => blocker.reason))].join(", ");
  return [
    reasons && note("warning", `${count(plan.blocked.length, "blocker")} to confirm first: ${reasons}`),
    plan.migrations.length > 0 && note("good", `History is kept in ${plan.migrations.join(", ")}.`),
    ...plan.files.slice(0, maxPreviewedFiles).map((file) => drawDiff(file, edits.get(file.path) ?? [])),
    unshown > 0 && note("", `And ${count(unshown, "more file")}.`),
  ];
}

async function confirmBlockers(blocked: Blocker[]): Promise<boolean> {
  const text = "moult cannot see through these places. It can rename everything else and leave them to you.";
  const body = h("div", {}, h("p", {}, text), blockerList(blocked));
  return Boolean(await choose(`This rename has ${count(blocked.length, "blocker")}`, body, "Rename the rest"));
}

/** Renames one of columns: the same column in each model that hands it on, from the one that names it. */
export async function renameDialog(columns: Column[], canWrite: boolean): Promise<Renamed | undefined> {
  const from = h("select", {}, ...columns.map(({ model, column }) => h("option", {}, `${model}.${column}`)));
  const name = h("input", { value: columns[0]?.column, autofocus: true, spellcheck: false, autocomplete: "off" });
  const followStars = h("input", { type: "checkbox" });
  const keepNames = h("input", { type: "checkbox" });
  const preview = h("div", { className: "body preview" });
  const summary = span("muted total");
  const submit = h("button", { className: "primary", disabled: true }, "Rename");
  let shown: Renamed | undefined;
  let done: Renamed | undefined;

  const plan = debounced(150, async (isLatest) => {
    const request = {
      ...(columns[from.selectedIndex] as Column),
      new_name: name.value.trim(),
      follow_stars: followStars.checked,
      keep_downstream_names: keepNames.checked,
    };
    if (!request.new_name || request.new_name === request.column) {
      return fill(preview, h("p", { className: "empty" }, "Type a new name to see every edit."));
    }
    try {
      const plan = await api.plan(request);
      if (!isLatest()) return;
      shown = { request, plan };
      fill(preview, ...drawPlan(plan));
      fill(summary, `${count(plan.edits.length, "edit")} in ${count(plan.files.length, "file")}`);
      submit.disabled = !canWrite || plan.files.length === 0;
    } catch (error) {
      if (isLatest()) fill(preview, note("error", messageOf(error)));
    }
  });
  const replan = () => {
    submit.disabled = true;
    fill(summary);
    plan();
  };

  const apply = async ({ request, plan }: Renamed, close: (value: string) => void) => {
    const force = plan.blocked.length > 0;
    if (force && !(await confirmBlockers(plan.blocked))) return;
    submit.disabled = true;
    try {
      await api.apply(request, plan, force);
      done = { request, plan };
      close("");
    } catch (error) {
      const stale = error instanceof ApiError && error.status === 409;
      await choose("Nothing was renamed", stale ? "A file changed after the preview was made." : messageOf(error));
      replan();
    }
  };

  const closed = modal("Rename column", "wide", (close) => {
    const onsubmit = (event: Event) => {
      event.preventDefault();
      if (shown) start(apply(shown, close));
    };
    return [
      h(
        "form",
        { onsubmit, oninput: replan },
        h(
          "div",
          { className: "fields" },
          h("label", { className: "field" }, "Column", from),
          h("label", { className: "field" }, "New name", name),
          h("label", {}, followStars, "Pass the rename through SELECT *"),
          h("label", {}, keepNames, "Keep the old name downstream"),
        ),
        preview,
        actions(
          summary,
          button("", () => close(""), "Cancel"),
          submit,
        ),
      ),
    ];
  });
  name.select();
  replan();
  await closed;
  return done;
}
