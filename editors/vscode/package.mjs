// Builds dryload.vsix with the server inside.
//
// DRYLOAD_SERVER names a server that is already built, VSCODE_TARGET the platform that it is for,
// and the one argument another place for the result.

import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, rmSync } from "node:fs";
import { extname, join, resolve } from "node:path";

import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const here = import.meta.dirname;
const repository = join(here, "../..");
const dist = join(here, "dist");

function buildServer() {
  const cargo = ["build", "--release", "--locked", "--bin=dryload", "--message-format=json-render-diagnostics"];
  const options = { cwd: repository, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity };
  const messages = execFileSync("cargo", cargo, options).trim().split("\n");
  return messages.map((line) => JSON.parse(line).executable).findLast(Boolean);
}

const server = process.env.DRYLOAD_SERVER ?? buildServer();
rmSync(dist, { recursive: true, force: true });
const bundle = { absWorkingDir: here, bundle: true, minify: true, outdir: dist };
await build({ ...bundle, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] });
await build({ ...bundle, entryPoints: ["src/webview.ts"] });

copyFileSync(server, join(dist, extname(server) === ".exe" ? "dryload.exe" : "dryload"));
copyFileSync(join(repository, "docs/dryload.schema.json"), join(dist, "dryload.schema.json"));
for (const licence of readdirSync(repository).filter((name) => name.startsWith("LICENSE"))) {
  copyFileSync(join(repository, licence), join(dist, licence));
}

await createVSIX({
  cwd: here,
  packagePath: resolve(process.argv[2] ?? join(here, "dryload.vsix")),
  target: process.env.VSCODE_TARGET ?? `${process.platform}-${process.arch}`,
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
