// Bundles the editor into ../assets/bundle, which the Go package embeds.
import { readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const outdir = "../assets/bundle";

await rm(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/main.ts", "src/style.css", "src/index.html", "src/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
});

// The bundled packages' licences ask to travel with their code.
const inputs = Object.keys(metafile.inputs);
const packages = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
const licences = [...packages].sort().map(async (folder) => {
  return `${folder.replace(/^.*node_modules\//, "")}\n\n${await readFile(`${folder}/LICENSE`, "utf8")}`;
});
await writeFile(`${outdir}/licences.txt`, (await Promise.all(licences)).join("\n\n"));
