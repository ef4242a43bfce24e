// The server's routes, as docs/editor.md describes them.
import { ask } from "./dialog";

/** Lines and columns start at 1, and columns count code points. */
export interface Place {
  path: string;
  line: number;
  col: number;
  width?: number;
}

export interface Diagnostic extends Place {
  code: string;
  severity: "error" | "warning" | "notice";
  message: string;
  hint?: string;
}

export interface ProjectFile {
  path: string;
  model?: string;
  materialized?: string;
}

export interface Project {
  name: string;
  target: string;
  dialect: string;
  can_write: boolean;
  model_paths: string[];
  files: ProjectFile[];
}

export interface FileContent {
  path: string;
  content: string;
  file_hash: string;
}

export interface Column {
  model: string;
  column: string;
}

export interface Site extends Place {
  model: string;
  kind: string;
  clause: string;
  text: string;
  resolved: boolean;
  line_text: string;
  line_text_col: number;
}

export interface Blocker extends Place {
  reason: string;
  model: string;
  message: string;
  forceable: boolean;
}

export interface References extends Column {
  sites: Site[];
  blocked: Blocker[];
  models: string[];
}

export interface Edit {
  path: string;
  start: number;
  end: number;
  old_text: string;
  new_text: string;
}

export interface Plan extends References {
  edits: Edit[];
  files: FileContent[];
  migrations: string[];
}

export interface RenameRequest extends Column {
  new_name: string;
  follow_stars: boolean;
  keep_downstream_names: boolean;
}

export interface LineageNode {
  id: string;
  model: string;
  /** Absent for a model that only filters, joins or groups by the column. */
  column?: string;
  kind: string;
  path?: string;
  line?: number;
  expression?: string;
}

export interface LineageEdge {
  from: string;
  to: string;
  kind: string;
  clauses?: string[];
}

export interface Lineage {
  subject: string;
  nodes: LineageNode[];
  edges: LineageEdge[];
  /** How many further columns were left out of a large picture. */
  omitted: number;
}

export interface Completion {
  label: string;
  detail: string;
  boost: number;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const tokenKey = "moult-token";
let askingForToken: Promise<string | undefined> | undefined;

async function call<T>(method: string, route: string, body?: object): Promise<T> {
  const token = sessionStorage.getItem(tokenKey);
  const response = await fetch(`api/${route}`, {
    method,
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, "moult serve does not answer. Your edits are still in this page.");
  });
  if (response.status === 401 && (await askForToken(token !== null))) return call(method, route, body);
  const answer = await response.json();
  if (!response.ok) throw new ApiError(response.status, answer.error);
  return answer;
}

async function askForToken(again: boolean): Promise<boolean> {
  askingForToken ??= ask({
    title: again ? "That token was not accepted" : "This server needs a token",
    label: "MOULT_WRITE_TOKEN, or MOULT_READ_TOKEN to look only",
    action: "Continue",
    secret: true,
  });
  const token = await askingForToken;
  askingForToken = undefined;
  if (token) sessionStorage.setItem(tokenKey, token.replace(/[^ -~]/g, ""));
  return Boolean(token);
}

function get<T>(route: string, query: Record<string, string | number | boolean> = {}): Promise<T> {
  const pairs = Object.entries(query).map(([key, value]) => [key, String(value)]);
  return call("GET", `${route}?${new URLSearchParams(pairs)}`);
}

type Written = { files: { path: string; file_hash: string }[] };

export const api = {
  project: () => get<Project>("files"),
  file: (path: string) => get<FileContent & { read_only: boolean }>("file", { path }),
  save: (files: { path: string; content: string; expected_hash: string }[]) => call<Written>("PUT", "files", { files }),
  check: (files: { path: string; content: string }[], open: string[]) =>
    call<{ diagnostics: Diagnostic[] }>("POST", "check", { files, open }),
  completions: (path: string) => get<{ completions: Completion[] }>("completions", { path }),
  columnsAt: ({ path, line, col }: Place) => get<{ columns: Column[] }>("columns", { path, line, col }),
  lineage: ({ model, column }: Column) => get<Lineage>("lineage", { model, column }),
  references: ({ model, column }: Column) =>
    get<References>("rename/references", { model, column, follow_stars: true }),
  plan: (request: RenameRequest) => call<Plan>("POST", "rename/plan", request),
  apply: (request: RenameRequest, plan: Plan, force: boolean) => {
    const hashes = Object.fromEntries(plan.files.map((file) => [file.path, file.file_hash]));
    return call<Written>("POST", "rename/apply", { ...request, force, hashes });
  },
};
