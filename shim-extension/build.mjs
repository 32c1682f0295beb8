// Bundles the extension. --watch keeps doing so. --package also makes a VSIX, at --out FILE or in
// dist/; with --target linux-x64 --programs DIR it carries that platform's programs.

import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { parseArgs } from "node:util";

import * as esbuild from "esbuild";

const folder = import.meta.dirname;

/** Files appear whole, so a test host can start while another one builds. */
const writeAtomically = {
  name: "write-atomically",
  setup: (build) =>
    build.onEnd(({ outputFiles = [] }) => {
      for (const { path: file, contents } of outputFiles) {
        fs.mkdirSync(path.dirname(file), { recursive: true });
        fs.writeFileSync(`${file}.${process.pid}`, contents);
        fs.renameSync(`${file}.${process.pid}`, file);
      }
    }),
};

export const shimOptions = {
  entryPoints: [path.join(folder, "src/extension.ts")],
  outfile: path.join(folder, "dist/extension.cjs"),
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node22",
  external: ["vscode"],
  loader: { ".R": "text", ".py": "text" },
  sourcemap: true,
  write: false,
  plugins: [writeAtomically],
};

if (import.meta.main) {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }];
  const options = { watch: flag, package: flag, target: text, programs: text, out: text };
  const { values } = parseArgs({ options });
  if (Boolean(values.target) !== Boolean(values.programs)) {
    throw new Error("--target and --programs go together.");
  }
  if (values.watch) await (await esbuild.context({ ...shimOptions, logLevel: "info" })).watch();
  else await esbuild.build(shimOptions);
  if (values.package) await packShim(values);
}

async function packShim({ target, programs, out = path.join(folder, "dist/positron-codex.vsix") }) {
  const files = { "LICENSE.txt": path.join(folder, "../LICENSE") };
  for (const file of ["README.md", "dist/extension.cjs"]) files[file] = path.join(folder, file);
  for (const name of programs ? ["positron-codex", "positron-workbench"] : []) {
    const program = target.startsWith("win32") ? `${name}.exe` : name;
    files[`bin/${program}`] = path.join(programs, program);
  }
  await pack(path.join(folder, "package.json"), files, { target, packagePath: path.resolve(out) });
}

/** Makes a VSIX of a manifest and `files`, which maps each name in it to its source. */
export async function pack(manifestFile, files, options) {
  const { createVSIX } = await import("@vscode/vsce");
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "positron-codex-vsix-"));
  try {
    for (const [name, source] of Object.entries(files)) fs.cpSync(source, path.join(cwd, name));
    const manifest = JSON.parse(fs.readFileSync(manifestFile, "utf8"));
    const packed = { ...manifest, files: Object.keys(files), scripts: undefined };
    fs.writeFileSync(path.join(cwd, "package.json"), JSON.stringify(packed, null, 2));
    await createVSIX({ cwd, dependencies: false, allowMissingRepository: true, ...options });
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
}
